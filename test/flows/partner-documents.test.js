const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { GnuPG } = require("../support/gnupg.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows } = require("../support/suite.js");

const fixture = (name) => path.join(__dirname, "../fixtures", name);

describeFlows("Documents from one partner to another @full", (red) => {
  let gpg;
  after(() => gpg?.stop());

  it("takes a fixed-width file in Windows-1252 through a map with functoids to a CSV that GnuPG opens", async function () {
    gpg = new GnuPG(this);
    const [ours, theirs] = [await gpg.newKey("Sender"), await gpg.newKey("Receiver")];
    const [inbox, outbox] = [scratchFolder(), scratchFolder()];
    const schemas = [fixture("deliveries/deliveries.xsd")];
    const functions = [{ name: "Key", code: "(name) => name.slice(0, 3)" }];
    const credentials = { signingKey: ours.privateKey };
    await red.reset([
      f.broker(),
      f.receivePort("in", { source: "folder", folder: inbox, settle: 0, format: "flatfile", schemas }, "map"),
      f.transform("map", { kind: "xslt", file: fixture("deliveries/totals.xsl"), functions }, "object"),
      f.transform("object", { kind: "xml-to-object" }, "csv"),
      f.transform("csv", { kind: "object-to-csv" }, "seal"),
      f.transform("seal", { kind: "openpgp", recipientKey: theirs.publicKey, credentials }, "out"),
      f.sendPort("out", { transport: "file", folder: outbox, fileName: "totals.csv.asc" }),
    ]);

    // 0x80 is the euro sign, which Latin-1 lacks.
    const lines = [
      "HCaf\xE9 \x80, K\xF6ln    ",
      "L   3    0.10",
      "L  12   19.99",
      "H=Retour         ",
      "L  -2    4.50",
      "",
    ];
    const draft = path.join(scratchFolder(), "deliveries.txt");
    fs.writeFileSync(draft, lines.join("\r\n"), "latin1");
    fs.renameSync(draft, path.join(inbox, "deliveries.txt"));
    await red.messagesAtRest({ port: "out", state: "done" }, 1);

    assert.deepEqual(fs.readdirSync(outbox), ["totals.csv.asc"]);
    const { content, signers, log } = await gpg.open(fs.readFileSync(path.join(outbox, "totals.csv.asc")));
    assert.equal(content.toString(), `Customer,Key,Amount\r\n"CAFÉ €, KÖLN",Caf,240.18\r\n'=RETOUR,'=Re,-9\r\n`);
    assert.deepEqual(signers, [ours.fingerprint]);
    assert.match(log, /DECRYPTION_OKAY/);
  });

  it("suspends an invoice with a wrong total under the rule's id, and delivers it once it is corrected", async () => {
    await red.reset([
      f.broker(),
      f.receivePort("in", { format: "xml" }, "rules"),
      f.transform("rules", { kind: "validate", file: fixture("pipeline/invoice-rules.xsl") }, "out"),
      ...f.sink("out"),
    ]);
    const invoice = (total) =>
      `<invoice xmlns="urn:billing"><buyer>B-17</buyer><line>4.50</line><line>5</line><total>${total}</total></invoice>`;
    red.send("in", { payload: invoice("9.60") });
    const [{ id, failure }] = await red.messagesAtRest({ state: "suspended" }, 1);
    assert.equal(failure.reason, "invalid");
    assert.match(failure.description, /INV-TOTAL/);
    await red.seenAtRest("out.out", 0);

    await red.api(`messages/${id}/resubmit`, { payload: invoice("9.50") });
    assert.equal((await red.seenAtRest("out.out", 1))[0].payload, invoice("9.50"));
  });
});
