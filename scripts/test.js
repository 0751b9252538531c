// Runs one tier of the tests, several files at a time. test/support/tiers.js has the tiers.
//   node scripts/test.js [--tier=quick|base|full|all] [options of mocha]
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { startServerForRun } = require("../test/support/postgres.js");
const { scratchFolder } = require("../test/support/scratch.js");
const { TIERS, folderOf } = require("../test/support/tiers.js");

const root = path.join(__dirname, "..");

/** A test spends much of its time waiting for a timer or a disk. */
const JOBS = Math.min(os.availableParallelism() * 2 + 1, 12);
/** The folders with the longest files begin, so that short files fill the gaps at the end. Any other follows them. */
const FIRST = "install sidebar editor postgres examples torture store dialogs engine flows link".split(" ");

function filesOf(tier) {
  const rank = (file) => [...FIRST, folderOf(file)].indexOf(folderOf(file));
  return fs
    .readdirSync(path.join(root, "test"), { recursive: true })
    .filter((name) => name.endsWith(".test.js") && !name.includes("node_modules"))
    .map((name) => path.join(root, "test", name))
    .filter((file) => TIERS[tier].loads(folderOf(file)))
    .toSorted((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

/** Resolves with mocha's exit code. It leads a process group, so that what a dead worker has started is ended too. */
async function runMocha(args, env) {
  const mocha = spawn(process.execPath, [require.resolve("mocha/bin/mocha.js"), ...args], {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ["ignore", "inherit", "inherit"],
    detached: true,
  });
  const endGroup = () => {
    try {
      process.kill(-mocha.pid, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, endGroup);
  const [code] = await once(mocha, "exit");
  endGroup();
  return code ?? 1;
}

async function main(args) {
  const isTier = (arg) => arg.startsWith("--tier=");
  const tier = args.findLast(isTier)?.split("=")[1] ?? "base";
  if (!Object.hasOwn(TIERS, tier)) throw new Error(`The tier is one of ${Object.keys(TIERS).join(", ")}.`);

  // Every scratch folder of the run is made in this one, which is removed at the end. PostgreSQL has to pass through it.
  const folder = scratchFolder();
  fs.chmodSync(folder, 0o711);
  const postgres = ["full", "all"].includes(tier) ? await startServerForRun() : undefined;
  const env = { ESB_TEST_TIER: tier, ESB_TEST_RUN: folder, TMPDIR: folder, ...postgres?.env };
  const options = ["--parallel", "--require", require.resolve("../test/support/tiers.js")];
  if (!args.some((arg) => /^(--jobs|-j)\b/.test(arg))) options.push(`--jobs=${JOBS}`);
  const code = await runMocha([...options, ...args.filter((arg) => !isTier(arg)), ...filesOf(tier)], env);
  await postgres?.stop();
  return code;
}

main(process.argv.slice(2)).then(process.exit);
