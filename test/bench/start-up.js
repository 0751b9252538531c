// Starts an empty Node-RED, "with" or "without" the package, and tells its parent what that cost.
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const RED = require("node-red");
const { scratchFolder } = require("../support/scratch.js");

const userDir = scratchFolder();
if (process.argv[2] === "with") {
  fs.mkdirSync(path.join(userDir, "node_modules/@durable-esb"), { recursive: true });
  fs.symlinkSync(path.join(__dirname, "../.."), path.join(userDir, "node_modules/@durable-esb/node-red-esb"));
}
const began = performance.now();
RED.events.once("flows:started", () => {
  const milliseconds = performance.now() - began;
  if ((RED.nodes.getType("esb-broker") !== undefined) !== (process.argv[2] === "with"))
    throw new Error("Wrong palette");
  globalThis.gc();
  process.send({ milliseconds, resident: process.memoryUsage.rss() }, () => process.exit());
});
RED.init(http.createServer(), {
  userDir,
  flowFile: "flows.json",
  credentialSecret: false,
  telemetry: { enabled: false },
});
RED.start();
