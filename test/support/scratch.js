// Folders and ports that no other test uses, in this process or in another.
const { randomInt } = require("node:crypto");
const dgram = require("node:dgram");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");
const { until } = require("./wait.js");

let root;

function ownRoot() {
  if (!root) {
    root = fs.mkdtempSync(path.join(os.tmpdir(), "esb-test-"));
    // A database server that runs as another user must be able to reach its own folder in here.
    fs.chmodSync(root, 0o711);
    process.on("exit", () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  }
  return root;
}

/** A new empty folder, removed when the process exits. */
const scratchFolder = () => fs.mkdtempSync(path.join(ownRoot(), "t"));

/** A folder that all processes of a run share. The first to ask for it calls `fill(folder)`, and the others wait. */
async function sharedFolder(name, fill, timeout) {
  const folder = path.join(process.env.ESB_TEST_RUN ?? ownRoot(), name);
  const [filled, failed] = [`${folder}.filled`, `${folder}.failed`];
  try {
    fs.mkdirSync(folder);
    await fill(folder);
    fs.writeFileSync(filled, "");
  } catch (error) {
    if (error.code !== "EEXIST" || error.path !== folder) fs.writeFileSync(failed, error.stack);
  }
  await until(() => [filled, failed].some(fs.existsSync), `another test to prepare ${name}`, timeout);
  if (fs.existsSync(failed)) throw new Error(fs.readFileSync(failed, "utf8"));
  return folder;
}

/** Below the ports that the system hands out itself, so that none is taken while its server is stopped. */
const [FIRST_PORT, PORTS] = [20_000, 12_000];
let turn = randomInt(PORTS);

/**
 * A loopback TCP port that nothing listens on, and that no other test will be given. To reserve it while nothing listens,
 * this process holds the UDP port of the same number until it ends.
 */
async function freePort() {
  const port = FIRST_PORT + (turn++ % PORTS);
  const reservation = dgram.createSocket("udp4").unref();
  try {
    await Promise.all([once(reservation, "listening"), reservation.bind(port, "127.0.0.1")]);
    const server = net.createServer().listen(port, "127.0.0.1");
    await once(server, "listening");
    await once(server.close(), "close");
    return port;
  } catch (error) {
    reservation.close();
    if (error.code === "EADDRINUSE") return freePort();
    throw error;
  }
}

module.exports = { scratchFolder, sharedFolder, freePort };
