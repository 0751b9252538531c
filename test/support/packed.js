// The package as users get it: packed or cloned, and installed by npm.
const { execFile } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { promisify } = require("node:util");
const { needProgram } = require("./needs.js");
const { scratchFolder, sharedFolder } = require("./scratch.js");

const root = path.join(__dirname, "../..");

/** Time enough to compile SQLite twice on a slow machine. */
const INSTALL_MS = 1_200_000;

/** Runs npm on the Node at `node`, without the settings of the npm that started the tests. */
function npm(node, cwd, ...args) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("npm_"));
  const PATH = path.dirname(node) + path.delimiter + process.env.PATH;
  return promisify(execFile)("npm", [...args, "--loglevel=error"], {
    cwd,
    env: { ...Object.fromEntries(inherited), PATH },
  });
}

/**
 * Packs a copy that has no `prepare` script. npm 10 runs that one in spite of `--ignore-scripts`, and it would delete the
 * build while other tests are loading it.
 */
function pack(into) {
  const copy = scratchFolder();
  const manifest = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
  delete manifest.scripts.prepare;
  fs.writeFileSync(path.join(copy, "package.json"), JSON.stringify(manifest));
  for (const name of [...manifest.files, "README.md", "LICENSE"])
    fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
  return npm(process.execPath, copy, "pack", "--pack-destination", into);
}

/** The tarball that would be published, made from the build that is there. */
async function tarball() {
  const folder = await sharedFolder("tarball", pack, INSTALL_MS);
  return path.join(folder, fs.readdirSync(folder)[0]);
}

/** What is committed in this checkout. The mocha hook `test` is skipped in a copy that is not one. */
function gitUrl(test) {
  needProgram(test, "git", "git");
  if (!fs.existsSync(path.join(root, ".git"))) test.skip();
  return `git+${pathToFileURL(root).href.replace(/\/$/, "")}`;
}

/** Installs `spec` into an empty user folder, with the flags of Node-RED's palette manager. */
async function install(folder, spec, node) {
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ name: "node-red-project", private: true }));
  await npm(node, folder, "install", "--no-audit", "--no-fund", "--save", "--omit=dev", "--engine-strict", spec);
}

/** A new user folder, into which `spec` has been installed. */
async function userFolderWith(spec, node = process.execPath) {
  const folder = scratchFolder();
  await install(folder, spec, node);
  return folder;
}

module.exports = { INSTALL_MS, tarball, gitUrl, install, userFolderWith };
