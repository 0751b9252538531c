// What happens to messages while a map is not ready, and what is kept of it for the next start.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, numbered, payloads, sorted } = require("../support/suite.js");

const RULES = path.join(__dirname, "../fixtures/pipeline/invoice-rules.xsl");

/** A node that reads its map from this named pipe is not ready until the test writes the map. */
function slowFile(test) {
  const file = path.join(scratchFolder(), "map");
  execFileSync(needProgram(test, "mkfifo", "coreutils"), [file]);
  return file;
}

describeFlows(
  "A map that is not ready @full",
  (red) => {
    it("leaves messages in the store with no attempt spent, also through a deploy, and holds no other port", async function () {
      const [first, second] = [slowFile(this), slowFile(this)];
      const broker = f.broker();
      const flows = (file) => [
        broker,
        f.receivePort("in", {}, "before"),
        f.probe("before", "map"),
        f.transform("map", { file }, "out"),
        ...f.sink("out"),
        f.receivePort("other", {}, "out"),
      ];
      await red.reset(flows(first));
      red.send("in", ...numbered(3));
      red.send("other", { payload: -1 });
      await red.messages({ state: "done" }, 2);
      await red.messages({ state: "queued" }, 3);
      await red.deploy(flows(second), "nodes");
      await fs.promises.writeFile(first, "0");
      await red.messages({ state: "queued" }, 3);
      assert.equal(red.probes.before, undefined);

      await fs.promises.writeFile(second, "payload + 10");
      assert.deepEqual(sorted(payloads(await red.seenAtRest("out.out", 4))), [-1, 10, 11, 12]);
      assert.deepEqual(
        red.probes.before.map(({ esb }) => esb.attempt),
        [1, 1, 1],
      );
    });

    it("holds a send port whose wires lead to it", async function () {
      const file = slowFile(this);
      await red.reset([
        f.broker(),
        f.sendPort("out", {}, "before"),
        f.probe("before", "map"),
        f.transform("map", { file }, "ack"),
        f.acknowledge(),
      ]);
      red.send("out", { payload: 1 });
      await red.messages({ state: "queued" }, 1);
      assert.equal(red.probes.before, undefined);
      await fs.promises.writeFile(file, "payload");
      await red.messagesAtRest({ state: "done" }, 1);
    });
  },
  ["SQLite"],
);

describe("A compiled map @full", () => {
  let red;
  afterEach(() => red?.stop());
  const kept = () => fs.readdirSync(red.path(".esb/maps")).map((name) => red.path(".esb/maps", name));

  async function restartAndMap() {
    await red.stop();
    Object.assign(red, { probes: {}, statuses: {} });
    await red.start();
    red.send("in", { payload: "<o/>" });
    const [{ payload }] = await red.seen("out.out");
    await red.atRest();
    // Only a node that has had to compile has shown a status.
    return { payload, compiled: "map" in red.statuses };
  }

  it("serves the next start, with the files that it reads as they are then, unless it is changed or damaged", async () => {
    const folder = scratchFolder();
    const write = (name, text) => fs.writeFileSync(path.join(folder, name), text);
    const module = (body) =>
      `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">${body}</xsl:stylesheet>`;
    const part = (mark) =>
      module(`<xsl:template match="/">${mark}<xsl:value-of select="document('code.xml')"/></xsl:template>`);
    fs.mkdirSync(path.join(folder, "parts"));
    write("main.xsl", module('<xsl:include href="parts/part.xsl"/><xsl:output method="text"/>'));
    write("parts/part.xsl", part("A"));
    write("parts/code.xml", "<code>1</code>");
    const map = f.transform("map", { kind: "xslt", file: path.join(folder, "main.xsl") }, "out");
    red = new NodeRed({ flows: [f.broker(), f.receivePort("in", {}, "map"), map, ...f.sink("out")] });

    assert.deepEqual(await restartAndMap(), { payload: "A1", compiled: true });
    write("parts/code.xml", "<code>2</code>");
    assert.deepEqual(await restartAndMap(), { payload: "A2", compiled: false });
    fs.truncateSync(kept()[0], 100);
    assert.deepEqual(await restartAndMap(), { payload: "A2", compiled: true });
    assert.ok(fs.statSync(kept()[0]).size > 100);
    write("parts/part.xsl", part("B"));
    assert.deepEqual(await restartAndMap(), { payload: "B2", compiled: true });
  });

  it("is kept for a deployed node and not for a preview, and its warnings reach the next port", async () => {
    const settings = { kind: "validate", file: RULES };
    const invoice = (total) => `<invoice xmlns="urn:billing"><line>1</line><total>${total}</total></invoice>`;
    red = await NodeRed.start();
    const sample = Buffer.from(invoice(1)).toString("base64");
    const { warnings } = (await red.request("POST", "/esb/preview/transform", { settings, sample })).body;
    assert.equal(warnings[0].id, "INV-BUYER");
    assert.equal(fs.existsSync(red.path(".esb/maps")), false);

    const rules = f.transform("rules", settings, "out");
    await red.deploy([f.broker(), f.receivePort("in", { format: "xml" }, "rules"), rules, ...f.sink("out")]);
    red.send("in", { payload: invoice(1) }, { payload: invoice(2) });
    const [{ failure }] = await red.messages({ state: "suspended" }, 1);
    assert.equal(failure.reason, "invalid");
    assert.equal(failure.description, 'Transform "rules": The document breaks the rule INV-TOTAL.');
    const [{ payload, esb }] = await red.seenAtRest("out.out", 1);
    assert.deepEqual([payload, esb.context.Warnings], [invoice(1), warnings]);
    assert.equal(kept().length, 1);
  });
});
