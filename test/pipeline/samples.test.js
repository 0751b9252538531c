const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { needSamples } = require("../support/needs.js");
const { closeAll, faultOf, open, read, split } = require("./support.js");

describe("public sample documents", () => {
  let samples;
  const at = (...names) => path.join(samples, ...names);
  const filesIn = (folder, ending) =>
    fs
      .readdirSync(at(folder))
      .filter((name) => name.endsWith(ending))
      .map((name) => at(folder, name));

  before(function () {
    samples = needSamples(this);
  });
  afterEach(closeAll);

  for (const [folder, schemaFolder, required, name] of [
    ["ubl", "ubl/xsd/maindoc", /<cbc:ID>[^<]*<\/cbc:ID>/, "ID"],
    ["iso20022", "iso20022", /<MsgId>[^<]*<\/MsgId>/, "MsgId"],
  ]) {
    it(`validates each of ${folder}, and gives the line and element when a required one is removed`, async () => {
      const pipeline = await open({ format: "xml", schemas: filesIn(schemaFolder, ".xsd") });
      const files = filesIn(folder, ".xml");
      assert.ok(files.length >= 2);
      for (const file of files) {
        const { payload, type } = await pipeline.read({ payload: fs.readFileSync(file) });
        const next = payload.indexOf("<", payload.search(required) + required.exec(payload)[0].length);
        const line = payload.slice(0, next).split("\n").length;
        const expected = new RegExp(`at line ${line}: element \\w+ is not expected.*\\b${name}\\b`);
        assert.equal(
          (await faultOf(pipeline.read({ payload: payload.replace(required, "") }), "invalid", expected)).type,
          type,
        );
      }
    });
  }

  it("splits bank statements into checked entries with their own account, and a quiet day into none", async () => {
    const settings = {
      format: "xml",
      schemas: [at("iso20022/camt.053.001.02.xsd")],
      split: "/c:Document/c:BkToCstmrStmt/c:Stmt/c:Ntry",
      namespaces: [{ prefix: "c", uri: "urn:iso:std:iso:20022:tech:xsd:camt.053.001.02" }],
      promote: [{ name: "statement", expression: "//c:Stmt/c:Id", scope: "envelope" }],
    };
    const text = fs.readFileSync(at("iso20022/camt053.v2.multi.statement.xml"), "utf8");
    const statements = [...text.matchAll(/<Stmt>\s*<Id>([^<]*)/g)].map(([, id]) => id);
    assert.equal(new Set(statements).size, 2);
    assert.deepEqual(
      (await split(settings, text)).map(({ properties }) => properties.statement),
      statements,
    );
    await faultOf(split(settings, text.replace("<Sts>BOOK", "<Sts>COOK")), "invalid", /^Document 1.*element Sts/);
    const quiet = text.replace(/<Ntry>.*?<\/Ntry>/gs, "");
    assert.deepEqual(await split(settings, quiet), []);
    await faultOf(split({ ...settings, split: "//c:Stmt/c:Entry" }, quiet), "malformed", /selects nothing/);
  });

  it("splits the envelope and reads the product table", async () => {
    const parts = await split({ format: "xml", split: "/*/*" }, fs.readFileSync(at("envelope/Envelope.xml")));
    assert.deepEqual(
      parts.map(({ type }) => type),
      ["nested"],
    );
    const { payload } = await read({ format: "csv" }, fs.readFileSync(at("csv/northwind-products.csv")));
    assert.deepEqual([payload.length, payload[0].unitPrice], [77, "18.00"]);
  });
});
