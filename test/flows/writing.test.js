const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { describeFlows } = require("../support/suite.js");

describeFlows("Writing CSV and encodings", (red) => {
  let name, server;
  beforeEach(async () => {
    name = `${randomUUID()}.csv`;
    server = await startHttpServer(({ url }) => (url === "/down" ? 503 : 200));
  });
  afterEach(() => server.close());

  const latin = (text) => Buffer.from(text, "latin1");
  const written = () => fs.readFileSync(red.path(name));
  const requests = () => server.requests.map(({ headers, body }) => [headers["content-type"], body.toString("latin1")]);
  const csv = (settings, to = "out") => f.transform("csv", { kind: "object-to-csv", ...settings }, to);
  const toFile = (settings, id = "out") =>
    f.sendPort(id, { transport: "file", folder: ".", fileName: name, copyMode: "append", ...settings });
  const toHttp = (settings) => f.sendPort("out", { transport: "http", url: server.url, ...settings });
  const send = (to, ...payloads) => red.send(to, ...payloads.map((payload) => ({ payload })));
  const delivered = (count, port = "out") => red.messagesAtRest({ port, state: "done" }, count);

  it("appends the records of XML documents under one header, through two ports and in batches", async () => {
    await red.reset([
      f.broker(),
      f.receivePort("in", { format: "xml", ordered: true }, "object"),
      f.transform("object", { kind: "xml-to-object" }, "csv"),
      csv({ columns: ["no", "Name"], delimiter: ";", encoding: "utf-8-bom" }, "hop"),
      f.receivePort("hop", { ordered: true }, "out"),
      toFile({ ordered: true, batchSize: 2, batchWait: 60 }),
    ]);
    const document = (...numbers) => `<R>${numbers.map((n) => `<Row no="${n}"><Name>ë</Name></Row>`).join("")}</R>`;
    send("in", document(1, 2), document(3), document(), document(4));
    await delivered(4);
    assert.equal(String(written()), "\uFEFFno;Name\r\n1;ë\r\n2;ë\r\n3;ë\r\n4;ë\r\n");
  });

  it("posts a batch of tables as one, labelled as CSV whatever type the message had", async () => {
    await red.reset([
      f.broker(),
      csv({ encoding: "windows-1252" }),
      toHttp({ ordered: true, batchSize: 2, batchWait: 60 }),
    ]);
    red.send("csv", ...[1, 2].map((n) => ({ payload: { "<a>": n, b: "ë" }, esb: { type: "urn:x#a" } })));
    await delivered(2);
    assert.deepEqual(requests(), [["text/csv; charset=windows-1252", "<a>,b\r\n1,ë\r\n2,ë\r\n"]]);
  });

  it("takes a payload that a later node has replaced for what it is", async () => {
    await red.reset([
      f.broker(),
      csv({}, "other"),
      f.func("other", 'msg.payload = "sent"; return msg;', "out"),
      toFile(),
    ]);
    send("csv", { a: 1 }, { a: 2 });
    await delivered(2);
    assert.equal(String(written()), "sent\nsent\n");
  });

  it("suspends a table with another header, and appends it once an operator has corrected that", async () => {
    fs.writeFileSync(red.path(name), "id,name\r\n1,a\r\n");
    await red.reset([f.broker(), csv(), toFile()]);
    send("csv", { name: "b", id: 2 });
    const [{ id }] = await red.messages({ state: "suspended", reason: "transport" });
    await red.api(`messages/${id}/resubmit`, { text: "id,name\n2,b\n" });
    await delivered(1);
    assert.match(String(written()), /^id,name\r\n1,a\r\n2,b\r?\n$/);
  });

  it("fails a message that does not fit alone, and not its batch", async () => {
    await red.reset([f.broker(), toHttp({ encoding: "windows-1252", batchSize: 2, batchWait: 0.05 })]);
    send("out", "ë", "Ł");
    await red.messages({ state: "suspended", reason: "transport" });
    await delivered(1);
    assert.deepEqual(requests(), [["application/json; charset=windows-1252", '["ë"]']]);
  });

  it("has a backup write in its own encoding, and know the header", async () => {
    const primary = toHttp({ url: `${server.url}/down`, encoding: "utf-16le", retryRule: "none", backup: "spare" });
    await red.reset([f.broker(), csv(), primary, toFile({ encoding: "windows-1252" }, "spare")]);
    send("csv", { a: "ë" }, { a: "ë" });
    await delivered(2, "spare");
    assert.deepEqual(written(), latin("a\r\në\r\në\r\n"));
  });

  it("gives the wires bytes, and nothing that does not fit", async () => {
    await red.reset([f.broker(), ...f.sink("out", { encoding: "windows-1252" })]);
    send("out", "ë", "Ł");
    await red.messages({ state: "suspended", reason: "transport" });
    const [{ payload }] = await red.seenAtRest("out.out");
    assert.deepEqual(payload, latin("ë"));
  });

  it("knows the encoding of a result that is what it gave the wires", async () => {
    await red.reset([
      f.broker(),
      csv({}, "archive"),
      f.sendPort("archive", { encoding: "windows-1252" }, "file", "out"),
      f.node("file", "file", { filename: red.path(name), filenameType: "str", overwriteFile: "true" }, "ack"),
      f.acknowledge(),
      toHttp(),
    ]);
    send("csv", { a: "ë" });
    await delivered(1);
    assert.deepEqual(requests(), [["text/csv; charset=windows-1252", "a\r\në\r\n"]]);
  });

  it("knows the header after a restart @full", async () => {
    fs.writeFileSync(red.path(name), "a\r\n1\r\n");
    const flows = (port) => [broker, csv(), port];
    const broker = f.broker();
    await red.reset(flows(toFile({ folder: "${NOT_SET_YET}" })));
    send("csv", { a: 2 });
    await red.messages({ state: "queued" });
    await red.kill();
    await red.start();
    await red.deploy(flows(toFile()));
    await delivered(1);
    assert.equal(String(written()), "a\r\n1\r\n2\r\n");
  });
});
