// Node-RED 5 on Node 24, with the packed package. Each is installed once for a run.
const fs = require("node:fs");
const path = require("node:path");
const { needSetting } = require("./needs.js");
const { INSTALL_MS, install, tarball } = require("./packed.js");
const { scratchFolder, sharedFolder } = require("./scratch.js");

const PACKAGE = "node_modules/@durable-esb/node-red-esb";

/** Options for `NodeRed.start`, with a user folder of their own, given the path of a Node 24 binary. */
async function nodeRed5(node) {
  const [nodeRed, ours] = await Promise.all([
    sharedFolder("node-red-5", (folder) => install(folder, "node-red@5", node), INSTALL_MS),
    sharedFolder("package-on-node-24", async (folder) => install(folder, await tarball(), node), INSTALL_MS),
  ]);
  const userDir = scratchFolder();
  fs.mkdirSync(path.dirname(path.join(userDir, PACKAGE)), { recursive: true });
  fs.symlinkSync(path.join(ours, PACKAGE), path.join(userDir, PACKAGE));
  return { userDir, execPath: node, redJs: path.join(nodeRed, "node_modules/node-red/red.js") };
}

/** The same for the mocha hook `test`, which without Node 24 is skipped, or fails under CI. */
function needNodeRed5(test) {
  test.timeout(INSTALL_MS);
  return nodeRed5(needSetting(test, "ESB_NODE_24", "the path of a Node 24 binary"));
}

/** For tests that run on both: what gives the options of each major version. */
const VERSIONS = { "Node-RED 4": async () => ({}), "Node-RED 5": needNodeRed5 };

module.exports = { needNodeRed5, nodeRed5, VERSIONS };
