const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");

let root;

/** A new empty folder, removed when the process exits. */
function scratchFolder() {
  if (!root) {
    root = fs.mkdtempSync(path.join(os.tmpdir(), "esb-test-"));
    // A database server that runs as another user must be able to reach its own folder in here.
    fs.chmodSync(root, 0o711);
    process.on("exit", () => fs.rmSync(root, { recursive: true, force: true }));
  }
  return fs.mkdtempSync(path.join(root, "t"));
}

/** A loopback port that nothing listens on. */
async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

module.exports = { scratchFolder, freePort };
