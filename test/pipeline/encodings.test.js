const assert = require("node:assert/strict");
const { setPayload } = require("../../dist/model/labels.js");
const { closeAll, faultOf, read, utf16 } = require("./support.js");

const latin = (text) => Buffer.from(text, "latin1");
const sentAs = (charset) => charset && { req: { headers: { "content-type": `text/plain; charset=${charset}` } } };
const nameIn = async (bytes, encoding, charset) =>
  (await read({ format: "csv", encoding }, bytes, sentAs(charset))).payload[0].n;

describe("the encoding of a document", () => {
  afterEach(closeAll);

  const table = "n\nMüller\n";
  const cases = {
    "is that of the Content-Type": [latin(table), "", "windows-1252"],
    "is that of the Content-Type where UTF-8 is set and does not fit": [latin(table), "utf-8", "windows-1252"],
    "is the setting where UTF-8 is sent and does not fit": [latin(table), "1252", "utf-8"],
    "is UTF-8 where that is sent and fits": [Buffer.from(table), "windows-1252", "UTF-8"],
    "is UTF-8 where that is set and fits": [Buffer.from(table), "utf-8", "iso-8859-1"],
    "is UTF-8 where that is set and the charset is unknown": [Buffer.from(table), "utf-8", "binary"],
    "is the setting where neither label is UTF-8": [latin("n\nM\x81ller\n"), "850", "iso-8859-1"],
    "is that of its byte order mark, whatever the labels": [utf16(table), "windows-1252", "utf-8"],
  };
  for (const [title, labelled] of Object.entries(cases)) {
    it(title, async () => assert.equal(await nameIn(...labelled), "Müller"));
  }

  it("is UTF-16 where that is sent, though its Latin letters would pass for UTF-8", async () => {
    assert.equal(await nameIn(Buffer.from("n\nAda\n", "utf16le"), "utf-8", "utf-16le"), "Ada");
  });

  it("is chosen by the same rule between an XML declaration and a charset", async () => {
    for (const [declared, charset] of [
      ["ISO-8859-1", "utf-8"],
      ["UTF-8", "iso-8859-1"],
    ]) {
      for (const bytesOf of [Buffer.from, latin]) {
        const bytes = bytesOf(`<?xml version="1.0" encoding="${declared}"?><n>Müller</n>`);
        assert.match((await read({ format: "xml" }, bytes, sentAs(charset))).payload, /<n>Müller</);
      }
    }
  });

  it("may be given as a code page, by number or by name", async () => {
    const pages = [
      [["1252", "cp1252", "28591", "latin1"], "\x80\xE9\x9D", "€é\x9D"],
      [["28605"], "\xA4", "€"],
      [["850", "IBM850", "cp850"], "\x9D\xE1", "Øß"],
      [["437"], "\x9D", "¥"],
      [["866"], "\x9F", "Я"],
      [["932", "Shift_JIS"], "\x93\x8C\x8B\x9E\x87\x40", "東京①"],
      [["949"], "\x8C\x63", "똠"],
      [["65001", "utf-8-bom"], "\xC3\xA9", "é"],
    ];
    for (const [labels, bytes, text] of pages) {
      for (const label of labels) assert.equal(await nameIn(latin(`n\n${bytes}\n`), label), text, label);
    }
    assert.equal(await nameIn(Buffer.from(table, "utf16le"), "1200"), "Müller");
  });

  it("fails a byte that does not fit, with its line", async () => {
    const unfit = { "": "\xFC", 1253: "\xAA", 932: "\x93", "us-ascii": "\xC3\xBC" };
    for (const [encoding, bytes] of Object.entries(unfit)) {
      await faultOf(nameIn(latin(`n\r\na\r\n${bytes}\r\n`), encoding), "malformed", /is not \S+ text, at line 3\./);
    }
  });

  it("is the one that we wrote the bytes in until a node replaces them, and never a flow's own msg.charset", async () => {
    const written = { charset: "mine" };
    setPayload(written, latin("n\nM\x81ller\n"), "ibm850");
    const { payload, ...others } = written;
    for (const bytes of [payload, Buffer.from(table)]) {
      assert.deepEqual((await read({ format: "csv" }, bytes, others)).payload, [{ n: "Müller" }]);
    }
  });

  it("is never one that is no encoding of text", async () => {
    for (const charset of ["base64", "hex", "utf-7", "constructor"]) {
      await faultOf(nameIn(Buffer.from(table), "", charset), "malformed", /not known/);
    }
  });
});
