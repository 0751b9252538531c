const assert = require("node:assert/strict");
const { attribute, by, field, record, schemaOf, LINES, MANY, OPTIONAL, POSITIONAL } = require("./flatfile-schemas.js");
const { closeAll, faultOf, map, transform } = require("./support.js");

const fields = (names, values) => [...names].map((name) => field(name, values));
const sized = (name, length, values) => field(name, { pos_length: length, ...values });

/** Writes the content of a record `L`, which is a line. */
async function writerOf(values, children, info, settings) {
  const file = schemaOf(record("F", LINES, record("L", { ...values, ...MANY }, ...children)), info);
  const writer = await transform({ kind: "xml-to-flatfile", file, ...settings });
  return async (...lines) =>
    (await writer.apply({ payload: `<F>\n ${lines.map((line) => `<L>${line}</L>`).join("\n")}</F>` })).payload;
}

describe("writing a flat file", () => {
  afterEach(closeAll);

  it("pads, justifies and tags positional records, and keeps the place of what is left out", async () => {
    const amount = sized("n", 5, {
      type: "xs:int",
      justification: "right",
      pad_char_type: "char",
      pad_char: "0",
      ...OPTIONAL,
    });
    const write = await writerOf({ ...POSITIONAL, tag_name: "IT" }, [
      sized("a", 3, { pos_offset: 3 }),
      amount,
      sized("z", 2, { default: "ok" }),
    ]);
    assert.equal(await write("<a>x</a><n>-12</n><z>1</z>", "<a/>"), "IT x  -00121 \r\nIT         ok\r\n");
  });

  it("fails a value that does not fit its field, by its path, and never cuts it", async () => {
    const write = await writerOf(POSITIONAL, [sized("a", 3), sized("n", 3, { type: "xs:int", ...OPTIONAL })]);
    const fault = await faultOf(
      write("<a>abc</a>", "<a>abcd</a>"),
      "transform",
      /: \/F\/L\[2\]\/a has 4 characters, and room for 3\.$/,
    );
    assert.equal(fault.detail, "abcd");
    await faultOf(write("<a>a\nb</a>"), "transform", /\/a holds a line end/);
    await faultOf(write("<a/><n>1.5</n>"), "transform", /\/n has a value that does not fit its type, int/);
    const inBytes = await writerOf(POSITIONAL, [sized("a", 3)], { count_positions_by_byte: true });
    assert.equal(await inBytes("<a>é</a>"), "é \r\n");
    await faultOf(inBytes("<a>éé</a>"), "transform", /has 4 bytes, and room for 3/);
    const overTag = await writerOf({ ...POSITIONAL, tag_name: "T" }, [sized("a", 2)]);
    await faultOf(overTag("<a>xy</a>"), "transform", /has a value in the place of its tag/);
  });

  it("wraps or escapes a delimiter in a value, and fails where it can do neither", async () => {
    const escape = { escape_char_type: "char", escape_char: "\\" };
    const wrapped = (wrap) => [field("a", { wrap_char_type: "char", wrap_char: wrap })];
    assert.equal(await (await writerOf(by(","), wrapped('"')))('<a>a,"b"</a>'), '"a,""b"""\r\n');
    assert.equal(await (await writerOf({ ...by(","), ...escape }, wrapped("#")))("<a>#1,\\</a>"), "#\\#1,\\\\#\r\n");
    assert.equal(await (await writerOf({ ...by(","), ...escape }, fields("a")))("<a>1,2</a>"), "1\\,2\r\n");
    await faultOf((await writerOf(by(","), wrapped("#")))("<a>#</a>"), "transform", /holds its wrap character/);
    const bare = await writerOf(by("||"), fields("ab"));
    for (const value of ["a||b", "a|", "a\nb"])
      await faultOf(bare(`<a>${value}</a><b/>`), "transform", /\/a holds .*, and has neither a wrap nor an escape/);
  });

  it("keeps or drops the delimiters of empty fields as BizTalk's manual shows", async () => {
    for (const [preserve, suppress, text] of [
      [true, false, "Rec,,,Val,,"],
      [false, true, "Rec,Val"],
      [true, true, "Rec,,,Val"],
      [false, false, "Rec,Val,,"],
    ]) {
      const values = {
        ...by(",", "prefix"),
        tag_name: "Rec",
        preserve_delimiter_for_empty_data: preserve,
        suppress_trailing_delimiters: suppress,
      };
      assert.equal(
        await (
          await writerOf(values, fields("abcde", OPTIONAL))
        )("<a/><b/><c>Val</c><d/><e/>"),
        `${text}\r\n`,
      );
    }
  });

  it("fails on anything that the schema has no place for, or that it lacks", async () => {
    const write = await writerOf(by(","), [field("a"), field("b"), attribute("id")]);
    for (const [content, problem] of [
      ["<a/><b/><c/>", /\/F\/L\[1\]\/c is not in the schema/],
      ["<a/><c/><b/>", /\/c is not in the schema/],
      ["<b/><a/>", /\/b stands where the schema requires a/],
      ["<a/><b/><b/>", /\/b comes more often/],
      ["<a/>", /\/L\[1\] lacks b/],
      ['<a/><b x="1"/>', /\/b has the attribute x/],
      ["<a/><b><i/></b>", /\/b\/i is not in the schema/],
      ["<a/>text<b/>", /\/L\[1\] is a record, and holds text/],
      ['<a xmlns="urn:x"/><b/>', /\/a must be in no namespace/],
    ]) {
      await faultOf(write(content), "transform", problem);
    }
    await faultOf(
      map({ kind: "xml-to-flatfile", file: schemaOf(record("F", LINES, field("a"))) }, "<G/>"),
      "transform",
      /it has G where the schema has F/,
    );
  });

  it("writes the delimiters of an empty record, unless generate_empty_nodes is off", async () => {
    assert.equal(await (await writerOf(by(","), fields("abc")))(""), ",,\r\n");
    await faultOf(
      (await writerOf(by(","), fields("abc"), { generate_empty_nodes: false }))(""),
      "transform",
      /lacks a/,
    );
  });

  it("does not make up a line for a list that has none", async () => {
    await faultOf((await writerOf(by(","), fields("abc")))(), "transform", /\/F lacks L/);
  });

  it("applies date formats, minimum lengths and the letter case", async () => {
    const write = await writerOf(
      by(";"),
      [
        field("d", { type: "xs:dateTime", datetime_format: "dd.MM.yy HH:mm" }),
        field("a", { min_length_with_pad_char: 3 }),
      ],
      { case: "upper" },
    );
    assert.equal(await write("<d>2024-01-31T09:05:00+01:00</d><a>é</a>"), "31.01.24 09:05;É  \r\n");
    await faultOf(write("<d>1924-01-31T09:05:00</d><a/>"), "transform", /\/d cannot be written in the format/);
  });

  it("writes in the encoding setting, or else in the schema's code page", async () => {
    const writerIn = (encoding) => writerOf(by(";"), fields("a"), { codepage: 1252 }, { encoding });
    assert.deepEqual(await (await writerIn(""))("<a>€</a>"), Buffer.from("800d0a", "hex"));
    assert.equal(await (await writerIn("utf-8"))("<a>€</a>"), "€\r\n");
    await faultOf(
      (await writerIn(""))("<a/>", "<a>日</a>"),
      "transform",
      /line 2, column 1 cannot be written in windows-1252/,
    );
  });

  it("writes a header and a trailer from the XML, or else from their schemas' defaults", async () => {
    const settings = {
      kind: "xml-to-flatfile",
      file: schemaOf(record("Body", by(";"), ...fields("ab"))),
      headerSchema: schemaOf(record("Head", LINES, field("title", { default: "Stock" }))),
      trailerSchema: schemaOf(record("Foot", LINES, field("end", { default: "END" }))),
    };
    const body = "<Body><a>1</a><b>2</b></Body>";
    const textOf = async (xml) => (await map(settings, xml)).payload;
    assert.equal(await textOf(body), "Stock\r\n1;2\r\nEND\r\n");
    assert.equal(
      await textOf(`<Batch><Head><title>North</title></Head>${body}${body}<Foot><end>2</end></Foot></Batch>`),
      "North\r\n1;2\r\n1;2\r\n2\r\n",
    );
    await faultOf(textOf(`<Batch>${body}<Other/></Batch>`), "transform", /it has Other where the schema has Body/);
  });
});
