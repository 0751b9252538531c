const { randomInt } = require("node:crypto");
const { once } = require("node:events");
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

/** Below the ports that the system hands out itself, so that none is taken while its server is stopped. */
const [FIRST_PORT, PORTS] = [20_000, 12_000];
let turn = randomInt(PORTS);

/** A loopback port that nothing listens on, and that was not given out a moment ago. */
async function freePort() {
  const port = FIRST_PORT + (turn++ % PORTS);
  const server = net.createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}

module.exports = { scratchFolder, freePort };
