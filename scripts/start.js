// Runs Node-RED on this machine only, with the package and the order-processing example, in the folder .node-red.
const fs = require("node:fs");
const path = require("node:path");
const { name } = require("../package.json");

const root = path.join(__dirname, "..");
const userDir = process.env.ESB_USER_DIR ?? path.join(root, ".node-red");
const port = Number(process.env.PORT ?? 1880);
const address = `http://127.0.0.1:${port}`;

const installed = path.join(userDir, "node_modules", name);
fs.mkdirSync(path.dirname(installed), { recursive: true });
fs.rmSync(installed, { force: true });
fs.symlinkSync(root, installed, "junction");

function writeOnce(file, content) {
  if (!fs.existsSync(path.join(userDir, file))) fs.writeFileSync(path.join(userDir, file), content);
}
const settings = {
  uiHost: "127.0.0.1",
  flowFile: "flows.json",
  telemetry: { enabled: false },
  editorTheme: { tours: false },
};
writeOnce("settings.js", `module.exports = ${JSON.stringify(settings, null, 2)};\n`);
writeOnce("flows.json", fs.readFileSync(path.join(root, "examples/order-processing.json")));

require("node-red").events.once("flows:started", () =>
  setImmediate(
    console.log,
    `
Open ${address} and send the example an order:

  curl -H "Content-Type: application/xml" -d "<order id='4711' country='DE'><total>250</total></order>" ${address}/orders

Its files are written to ${path.join(userDir, "orders")}
`,
  ),
);
process.argv.splice(2, Infinity, "--userDir", userDir, "--port", String(port));
require("node-red/red.js");
