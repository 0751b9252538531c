const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { useNodeRed } = require("./setup.js");

const latin = (text) => Buffer.from(text, "latin1");
const sentAs = (charset) => ({ req: { headers: { "content-type": `text/plain; charset=${charset}` } } });

describe("editing a table or lines @full", () => {
  const deploy = useNodeRed();
  let red;

  /** Gives the content of the one suspended message, and what resubmits it as an editor with LF line ends would. */
  async function suspended() {
    const [{ id }] = await red.messages({ state: "suspended" });
    const content = await red.api(`messages/${id}/content`);
    const shown = content.text.replaceAll("\r\n", "\n");
    const edit = (change, to) => red.post(`/esb/broker/messages/${id}/resubmit`, { text: change(shown), to });
    return { ...content, edit };
  }

  async function failAt(settings, msg, more = []) {
    red = await deploy([f.receivePort("in", settings, "out"), ...f.sink("out"), ...more]);
    red.send("in", msg);
    return suspended();
  }

  const delivered = async () => (await red.seen("out.out"))[0].payload;
  const table = "n,t\r\nMüller,1,2\r\n";
  const labelled = {
    "the charset, where UTF-8 is set and does not fit": ["utf-8", latin(table), "windows-1252", "windows-1252"],
    "UTF-8, where that is sent and fits": ["1252", Buffer.from(table), "utf-8", "utf-8"],
    "the port's code page": ["850", latin(table.replace("ü", "\x81")), "iso-8859-1", "cp850"],
  };
  for (const [title, [encoding, payload, charset, readAs]] of Object.entries(labelled)) {
    it(`reads and saves in ${title}`, async () => {
      const content = await failAt({ format: "csv", delimiter: ",", encoding }, { payload, ...sentAs(charset) });
      assert.deepEqual([content.text, content.encoding], [table, readAs]);
      await content.edit((text) => text.replace("1,2", "Øre"));
      assert.deepEqual(await delivered(), [{ n: "Müller", t: "Øre" }]);
    });
  }

  it("shows a byte that does not fit in its place, and saves only once it is replaced", async () => {
    const payload = Buffer.concat([Buffer.from("n\nZoë\n"), latin("Müller\n\x1A")]);
    const { text, unfitLine, edit } = await failAt({ format: "csv" }, { payload });
    assert.deepEqual([text, unfitLine], ["n\nZoë\nM\uFFFDller\n\x1A", 3]);
    assert.match((await edit((shown) => shown.replace("Zoë", "Al"))).body.error, /^Line 3 still has/);
    await edit((shown) => shown.replace("\uFFFD", "ü"));
    assert.deepEqual(await delivered(), [{ n: "Zoë" }, { n: "Müller" }]);
  });

  it("takes lines that start like XML for lines", async () => {
    const payload = latin(" <n>,t \r\nZoë,1,2\r\n");
    const { format, edit } = await failAt({ format: "csv", delimiter: ",", encoding: "1252" }, { payload });
    await edit((text) => text.replace(",2", "é"), "out");
    assert.deepEqual([format, await delivered()], ["text", latin(" <n>,t \r\nZoë,1é\r\n")]);
  });

  it("shows a table whose delimiter is a control character as text", async () => {
    const { text } = await failAt({ format: "csv", delimiter: "\x01" }, { payload: Buffer.from("a\x01b\n1\n") });
    assert.equal(text, "a\x01b\n1\n");
  });

  it("reads an error message as the port that it failed at does", async () => {
    const port = { format: "csv", delimiter: ",", encoding: "1252", routeFailures: true };
    const onward = [f.deadLetter("dead", {}, "bad"), f.func("bad", "throw new Error('no')", "out")];
    const { text, edit } = await failAt(port, { payload: latin(table) }, onward);
    await edit((shown) => shown.replace("1,2", "€"), "in");
    assert.deepEqual([text, await delivered()], [table, [{ n: "Müller", t: "€" }]]);
  });

  it("keeps what a transform wrote in its code page, and strictly so", async () => {
    red = await deploy([
      f.receivePort("in", {}, "csv"),
      f.transform("csv", { kind: "object-to-csv", encoding: "iso-8859-1" }, "refusing"),
      f.sendPort("refusing", {}, "no"),
      f.acknowledge("no", "fail"),
      ...f.sink("out"),
    ]);
    red.send("in", { payload: [{ n: "Zoë\nAl" }], ...sentAs("utf-8") });
    const { text, edit } = await suspended();
    assert.equal(text, 'n\r\n"Zoë\nAl"\r\n');
    assert.match((await edit((shown) => shown.replace("Al", "€"), "out")).body.error, /line 3, .* iso-8859-1/);
    await edit((shown) => shown.replace("Al", "Jürg"), "out");
    assert.deepEqual(await delivered(), latin('n\r\n"Zoë\nJürg"\r\n'));
  });
});
