const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows } = require("../support/suite.js");

const latin = (text) => Buffer.from(text, "latin1");
const XML = '<?xml version="1.0" encoding="ISO-8859-1"?><n>Zoë</n>';
/** What is posted, its type, and what it is in the batch. */
const MEMBERS = [
  [Buffer.from('{"id":1,"n":"Zoë"}'), "application/json", '{"id":1,"n":"Zoë"}'],
  [Buffer.from('\uFEFF{"id":2}'), "application/json", '{"id":2}'],
  [latin("Zoë \x80"), "text/plain; charset=windows-1252", "Zoë €"],
  [Buffer.from("\uFEFFZoë", "utf16le"), "text/plain", "Zoë"],
  [latin(XML), "application/xml", XML],
  [latin("Zoë"), "text/plain", { base64: "Wm/r" }],
  [Buffer.from([0, 1, 2]), "application/octet-stream", { base64: "AAEC" }],
];

describeFlows(
  "bytes in a batch",
  (red, serve) => {
    it("arrive as their text, or else as base64, by HTTP, in a file and through http request", async () => {
      const [direct, wired, folder] = [await serve(), await serve(), scratchFolder()];
      const batch = { batchSize: MEMBERS.length, batchWait: 600, ordered: true };
      await red.reset([
        f.broker(),
        ...f.httpPort("in", { ordered: true }, ["http", "file", "wire"], { skipBodyParsing: true }),
        f.sendPort("http", { ...batch, transport: "http", url: direct.url }),
        f.sendPort("file", { ...batch, transport: "file", folder, fileName: "batch.json" }),
        f.sendPort("wire", batch, "request"),
        f.node("http request", "request", { method: "POST", url: wired.url, ret: "txt" }, "ack"),
        f.acknowledge(),
      ]);
      for (const [bytes, type] of MEMBERS) await red.post("/in", bytes, { "content-type": type });
      await red.messages({ state: "done" }, 4 * MEMBERS.length);
      const file = fs.readFileSync(path.join(folder, "batch.json"), "utf8");
      for (const text of [direct.requests[0].text, wired.requests[0].text, file]) {
        assert.deepEqual(
          JSON.parse(text),
          MEMBERS.map(([, , member]) => member),
        );
      }
    });
  },
  ["SQLite"],
);
