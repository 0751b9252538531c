const assert = require("node:assert/strict");
const {
  attribute,
  by,
  choice,
  field,
  record,
  schemaOf,
  sequence,
  LINES,
  MANY,
  OPTIONAL,
  POSITIONAL,
} = require("./flatfile-schemas.js");
const { closeAll, faultOf, open, read, utf16 } = require("./support.js");

const fields = (names, values) => [...names].map((name) => field(name, values));
const sized = (name, length, values) => field(name, { pos_length: length, ...values });
const tagged = (tag, values, names = "a") =>
  record(tag, { ...by(";", "prefix"), tag_name: tag, ...values }, ...fields(names));
const QUOTED = { wrap_char_type: "char", wrap_char: '"' };

/** A reader of a root with these children. It gives the XML inside the root. */
async function readerOf(children, info = {}, root = LINES, settings = {}) {
  const pipeline = await open({
    format: "flatfile",
    schemas: [schemaOf(record("F", root, ...children), info)],
    ...settings,
  });
  return async (payload) => (await pipeline.read({ payload })).payload.replace(/^<F>|<\/F>$/g, "");
}

/** A reader of lines that are each a record `L`. */
const linesOf = (values, children, info, settings) =>
  readerOf([record("L", { ...values, ...MANY }, ...children)], info, LINES, settings);

describe("reading a flat file", () => {
  afterEach(closeAll);

  it("gives BizTalk's XML, with its namespaces and its type, and promotes from it", async () => {
    const root = record(
      "Stock",
      LINES,
      record(
        "Item",
        { ...by(";"), ...MANY },
        attribute("id", { sequence_number: 2 }),
        field("name", { sequence_number: 1 }),
      ),
    );
    const xmlWith = (info, more) =>
      read(
        { format: "flatfile", schemas: [schemaOf(root, { targetNamespace: "urn:s", ...info })], ...more },
        'Nuts & <bolts>;"7"\r\n',
      );
    const promote = [
      { name: "id", expression: "Item/@id" },
      { name: "name", kind: "jsonata", expression: "Stock.Item.name" },
    ];
    assert.deepEqual(await xmlWith({}, { promote }), {
      payload:
        '<Stock xmlns="urn:s"><Item xmlns="" id="&quot;7&quot;"><name>Nuts &amp; &lt;bolts&gt;</name></Item></Stock>',
      type: "urn:s#Stock",
      properties: { id: '"7"', name: "Nuts & <bolts>" },
    });
    const { payload } = await xmlWith({ elementFormDefault: "qualified", attributeFormDefault: "qualified" });
    assert.match(payload, /^<Stock xmlns="urn:s"><Item xmlns:(\w+)="urn:s" \1:id="&quot;7&quot;"><name>/);
  });

  it("reads a file alike however it was saved", async () => {
    const xmlOf = await linesOf(by(";"), fields("ab"), { codepage: 1252 });
    const text = "é;€\r\n3;4\r\n";
    const saved = [
      Buffer.from("\xE9;\x80\r\n3;4\r\n", "latin1"),
      Buffer.from(`\uFEFF${text}`),
      Buffer.from(text),
      utf16(text),
      ...["\n", "\r"].map((end) => text.replaceAll("\r\n", end)),
      ...["", "\x1A", "\r\n\x1A", "\r\n\x1A\r\n", "\n\n  \n"].map((end) => text.trimEnd() + end),
      `\r\n${text.replace("\r\n", "\n\n")}`,
    ];
    for (const payload of saved) assert.equal(await xmlOf(payload), "<L><a>é</a><b>€</b></L><L><a>3</a><b>4</b></L>");
  });

  it("takes the encoding setting before the schema's code page, and names the line of a byte that fits neither", async () => {
    const dos = Buffer.from("a\n\x81\n", "latin1");
    assert.match(await (await linesOf(by(";"), fields("a"), { codepage: 1252 }, { encoding: "850" }))(dos), /<a>ü</);
    const named = await linesOf(by(";"), fields("a"), { codepage: 1252 }, { encoding: "1252" });
    assert.match(await named(Buffer.from("ü")), /<a>Ã¼</);
    const japanese = await linesOf(by(";"), fields("a"), { codepage: 50220 });
    assert.match(await japanese(Buffer.from("\x1B$BF|K\\\x1B(B")), /<a>日本</);
    await faultOf(
      (await linesOf(by(";"), fields("a"), { codepage: 65001 }))(dos),
      "malformed",
      /not utf-8 text, at line 2/,
    );
  });

  it("refuses what is no flat file", async () => {
    const xmlOf = await linesOf(by(";"), fields("ab"));
    await faultOf(xmlOf("\r\n"), "malformed", /empty/);
    await faultOf(xmlOf(Buffer.from("PK\x03\x04")), "malformed", /workbook/);
    await faultOf(xmlOf({ a: 1 }), "malformed", /an object, where a flat file was expected/);
    await faultOf(
      xmlOf("a;b\nc;\0d"),
      "malformed",
      /^Line 2: The field b of the record L has a character that XML forbids/,
    );
  });

  describe("with delimited records", () => {
    it("places delimiters by the child order, which is prefix by default where there is a tag", async () => {
      const { child_order: _order, ...unordered } = by(",");
      for (const [values, text, info] of [
        [by(",", "prefix"), ",1,2"],
        [by(",", "postfix"), "1,2,"],
        [by("<>"), "1<>2"],
        [unordered, "1,2"],
        [{ ...unordered, tag_name: "T" }, "T,1,2"],
        [{ ...by(","), tag_name: "T" }, "T1,2"],
        [
          { child_delimiter_type: "default", child_order: "default" },
          "1\t2\t",
          { default_child_delimiter: "0x09", child_delimiter_type: "hex", default_child_order: "postfix" },
        ],
      ]) {
        assert.equal(await (await linesOf(values, fields("ab"), info))(text), "<L><a>1</a><b>2</b></L>");
      }
    });

    it("fails a record with a field too few or too many, by its line", async () => {
      const xmlOf = await linesOf(by(";"), fields("ab"));
      await faultOf(
        xmlOf("1;2\nsecret\n"),
        "malformed",
        /^Line 2: The field b of the record L is missing\. The schema's delimiter is ";"\.$/,
      );
      for (const extra of ["1;2;3", "1;2;"])
        await faultOf(xmlOf(`1;2\n\n${extra}`), "malformed", /^Line 3: The record L has more .* last field, b\./);
    });

    it("fails a file that is cut off before its last delimiter", async () => {
      const xmlOf = await readerOf([record("L", { ...by("*"), ...MANY }, ...fields("ab"))], {}, by("~", "postfix"));
      assert.equal(await xmlOf("1*2~\r\n"), "<L><a>1</a><b>2</b></L>");
      await faultOf(xmlOf("1*2~3*4"), "malformed", /The record L lacks the delimiter that must follow it/);
    });

    it("unwraps values, which may hold delimiters, line ends and doubled quotes", async () => {
      const xmlOf = await linesOf(by(","), fields("ab", { wrap_char_type: "default" }), {
        default_wrap_char: '"',
        wrap_char_type: "char",
      });
      assert.equal(
        await xmlOf('"a,""b"" ", "c\r\nd" \r\n5" nail,""'),
        '<L><a>a,"b" </a><b>c\nd</b></L><L><a>5" nail</a><b/></L>',
      );
      await faultOf(
        xmlOf('"a\nb",c\nd,"e\n'),
        "malformed",
        /^Line 3: The field b of the record L has a wrap character, ", that is not closed/,
      );
      await faultOf(xmlOf('"a"b,c'), "malformed", /^Line 1: The field a .* has text after it/);
    });

    it("applies the schema's default wrap and escape characters wherever they are not turned off", async () => {
      const defaults = { default_wrap_char: "'", default_escape_char: "0x3F", escape_char_type: "hex" };
      const xmlOf = await linesOf(by("+"), [field("a"), field("b"), field("c", { wrap_char_type: "none" })], defaults);
      assert.equal(await xmlOf("'1+1'+2?+2+'3'"), "<L><a>1+1</a><b>2+2</b><c>'3'</c></L>");
    });

    it("drops an escape character and keeps what follows it", async () => {
      const xmlOf = await linesOf({ ...by(","), escape_char_type: "char", escape_char: "\\" }, [
        field("a"),
        field("b", QUOTED),
      ]);
      assert.equal(await xmlOf('x\\,y\\\\\\d,"q\\"r"'), '<L><a>x,y\\d</a><b>q"r</b></L>');
    });

    it("reads nested records, and fields that repeat by a delimiter of their own", async () => {
      const name = record("N", { ...by("^"), ...OPTIONAL }, ...fields("ab"));
      const xmlOf = await linesOf({ ...by("|"), repeating_delimiter_type: "char", repeating_delimiter: "~" }, [
        name,
        field("p", MANY),
        field("z"),
      ]);
      assert.equal(
        await xmlOf("1^2|3~4|5~6\n|7|8"),
        "<L><N><a>1</a><b>2</b></N><p>3</p><p>4</p><z>5~6</z></L><L><p>7</p><z>8</z></L>",
      );
    });

    it("leaves the last value of a line to the required field after a repeating one", async () => {
      const xmlOf = await linesOf(by(","), [field("p", MANY), field("z")]);
      assert.equal(await xmlOf("1,2,3\n4,5"), "<L><p>1</p><p>2</p><z>3</z></L><L><p>4</p><z>5</z></L>");
    });

    it("keeps apart two line ends that the schema gives different jobs", async () => {
      const xmlOf = await linesOf(by("\n"), [field("a", MANY)]);
      assert.equal(await xmlOf("1\n2\r\n3\r\n"), "<L><a>1</a><a>2</a></L><L><a>3</a></L>");
    });

    it("reads groups that blank lines end", async () => {
      for (const [root, group] of [
        [LINES, LINES],
        [by("\r\n\r\n"), by("\r\n")],
      ]) {
        const xmlOf = await readerOf([record("G", { ...group, ...MANY }, field("a", MANY))], {}, root);
        assert.equal(await xmlOf("1\n2\n\n3\n"), "<G><a>1</a><a>2</a></G><G><a>3</a></G>");
      }
    });
  });

  describe("with positional records", () => {
    const ZEROS = { justification: "right", pad_char_type: "hex", pad_char: "0x30" };

    it("skips offsets, and trims the pad character on the side that the justification says", async () => {
      const xmlOf = await linesOf(POSITIONAL, [
        sized("a", 4),
        sized("b", 4, { pos_offset: 2, justification: "right", pad_char_type: "char", pad_char: "*" }),
        sized("c", 3, { ...ZEROS, type: "xs:int" }),
      ]);
      assert.equal(
        await xmlOf(" x  --*1* 020\ny   --****000   "),
        "<L><a> x</a><b>1* </b><c>20</c></L><L><a>y</a><b/><c>0</c></L>",
      );
    });

    it("fails a line that is too short or too long", async () => {
      const xmlOf = await linesOf(POSITIONAL, [sized("a", 2), sized("b", 3)]);
      await faultOf(
        xmlOf("12345\n123\n12345"),
        "malformed",
        /^Line 2: .* ends inside the field b\. .*allow_early_termination/,
      );
      await faultOf(xmlOf("123456"), "malformed", /^Line 1: The record L has more than the schema describes/);
    });

    it("reads lines whose trailing spaces were stripped, where the schema allows early termination", async () => {
      const children = [sized("a", 2), sized("b", 3), sized("c", 2, OPTIONAL)];
      const early = { allow_early_termination: true };
      assert.equal(
        await (
          await linesOf(POSITIONAL, children, early)
        )("1\n1 2"),
        await (
          await linesOf(POSITIONAL, children)
        )("1      \n1 2    "),
      );
      const xmlOf = await linesOf(POSITIONAL, children, { ...early, early_terminate_optional_fields: true });
      assert.equal(await xmlOf("1 2\n1 2  3"), "<L><a>1</a><b>2</b></L><L><a>1</a><b>2</b><c>3</c></L>");
    });

    it("counts bytes where the schema says so", async () => {
      const children = [sized("a", 4), sized("b", 2)];
      const inBytes = (codepage) => linesOf(POSITIONAL, children, { count_positions_by_byte: true, codepage });
      assert.equal(
        await (
          await inBytes(65001)
        )(Buffer.from("éé12\n€ é")),
        "<L><a>éé</a><b>12</b></L><L><a>€</a><b>é</b></L>",
      );
      assert.equal(await (await inBytes(932))(Buffer.from("93fa967b3132", "hex")), "<L><a>日本</a><b>12</b></L>");
      assert.equal(await (await inBytes(932))(Buffer.from("61626393fa31", "hex")), "<L><a>abc</a><b>日1</b></L>");
    });

    it("counts the code page's bytes in a file that was saved again as UTF-8", async () => {
      const info = { count_positions_by_byte: true, codepage: 1252 };
      const xmlOf = await linesOf(POSITIONAL, [sized("a", 4), sized("b", 2)], info);
      assert.equal(await xmlOf(Buffer.from("Zoë 12")), "<L><a>Zoë</a><b>12</b></L>");
      await faultOf(xmlOf(Buffer.from("Zoë12")), "malformed", /bytes of another encoding .* set the encoding/);
    });

    it("reads records that nothing separates, by tags at an offset", async () => {
      const kind = (tag) =>
        record(tag, { ...POSITIONAL, tag_name: tag, tag_offset: 1 }, sized("n", 1), sized("v", 2, { pos_offset: 1 }));
      const xmlOf = await readerOf([choice(MANY, kind("A"), kind("B"))], {}, { structure: "delimited" });
      assert.equal(await xmlOf("1Bxy2Az \r\n"), "<B><n>1</n><v>xy</v></B><A><n>2</n><v>z</v></A>");
    });
  });

  describe("with several kinds of record", () => {
    it("follows optional and repeating records, groups and choices by their tags", async () => {
      const order = record(
        "O",
        { ...by("\r\n"), ...MANY },
        tagged("H"),
        tagged("N", OPTIONAL),
        sequence({ ...OPTIONAL, ...MANY }, tagged("L"), choice(OPTIONAL, tagged("LX"), tagged("Y"))),
      );
      const xmlOf = await readerOf([order, tagged("T")]);
      const names = (await xmlOf("H;\nL;\nLX;\nL;\nH;\nN;\nH;\nL;\nY;\nT;"))
        .replaceAll("<a/>", "")
        .replace(/<\/[^O]X?>|[<>]/g, " ");
      assert.equal(names.trim().replace(/ +/g, " "), "O H L LX L /O O H N /O O H L Y /O T");
      await faultOf(
        xmlOf("H;\nL;\nQ;\nT;"),
        "malformed",
        /^Line 3: The record is of no kind that may come here: its tag must be .*"L".*"T"/,
      );
      await faultOf(xmlOf("H;\nL;\n"), "malformed", /^Line 3: The record T is missing: the text ends before it/);
      await faultOf(xmlOf("H;\nT;\nT;"), "malformed", /^Line 3: There is more text than the schema describes/);
    });

    it("looks ahead where two groups start with the same record", async () => {
      const kind = (name, second) => record(name, by("\r\n"), tagged("H"), tagged(second));
      const xmlOf = await readerOf([choice(MANY, kind("Order", "O"), kind("Invoice", "I"))]);
      assert.match(await xmlOf("H;\nI;\nH;\nO;"), /^<Invoice>.*<\/Invoice><Order>.*<\/Order>$/);
    });

    it("tells untagged records apart by their shape, and leaves the last line to a trailer", async () => {
      const line = record("L", { ...by(";"), ...MANY }, ...fields("ab"));
      for (const [trailer, last] of [
        [record("T", by(";"), ...fields("abc")), "5;6;7"],
        [record("T", by(";"), ...fields("ab")), "5;6"],
        [field("T"), "5"],
      ]) {
        assert.match(await (await readerOf([line, trailer]))(`1;2\n3;4\n${last}\n`), /^(<L>.{16}<\/L>){2}<T>/);
      }
      // A trailer that any line would fit must not hide that the file was cut off.
      await faultOf(
        (await readerOf([line, field("T")]))("1;2\n3;4"),
        "malformed",
        /field T of the record F is missing/,
      );
    });

    it("does not take a record for the trailer because it starts like its tag", async () => {
      const xmlOf = await readerOf([
        record("L", { ...by(";"), ...MANY }, ...fields("ab")),
        record("T", { ...by(";"), tag_name: "T" }, ...fields("ab")),
      ]);
      assert.equal(
        await xmlOf("a;1\nTom;2\nT2;3"),
        "<L><a>a</a><b>1</b></L><L><a>Tom</a><b>2</b></L><T><a>2</a><b>3</b></T>",
      );
    });

    it("gives a list of no records its element", async () => {
      const xmlOf = await readerOf([
        tagged("H"),
        record("Lines", by("\r\n"), tagged("L", { ...OPTIONAL, ...MANY })),
        tagged("T"),
      ]);
      for (const text of ["H;\nT;", "H;\n\nT;"]) assert.equal(await xmlOf(text), "<H><a/></H><Lines/><T><a/></T>");
    });

    it("comes to an end where trying every reading would not", async () => {
      let nested = record("L", { ...by(";"), ...MANY, ...OPTIONAL }, ...fields("ab"));
      for (let depth = 0; depth < 20; depth++)
        nested = record(`G${depth}`, { ...by("\r\n"), ...MANY, ...OPTIONAL }, nested);
      await faultOf(
        (await readerOf([nested]))(`${"1;2\n".repeat(200)}1;2;3`),
        "malformed",
        /^Line 201: The record L has more/,
      );
    });
  });

  describe("with typed and empty fields", () => {
    it("validates each value by its type and facets, and quotes it only in the detail", async () => {
      const code = field("c", {}, '<xs:restriction base="xs:string"><xs:pattern value="[A-Z]{2}"/></xs:restriction>');
      const xmlOf = await linesOf(by(";"), [
        field("n", { type: "xs:int" }),
        field("d", { type: "xs:date" }),
        code,
        field("f", { fixed: "x" }),
      ]);
      await xmlOf("+1;2024-02-29;AB;x");
      const fault = await faultOf(
        xmlOf("1;2024-01-31;AB;x\nsecret;2024-01-31;AB;x"),
        "invalid",
        /^Line 2: The field n of the record L has a value that does not fit its type, int\.$/,
      );
      assert.match(fault.detail, /secret/);
      await faultOf(xmlOf('"1";2024-01-31;AB;x'), "invalid", /field n .* is in quotes, and has no wrap_char/);
      await faultOf(xmlOf("1;2023-02-29;AB;x"), "invalid", /field d/);
      await faultOf(xmlOf("1;2023-04-31;AB;x"), "invalid", /field d/);
      await faultOf(xmlOf("1;2024-01-31;abc;x"), "invalid", /field c .* pattern rule/);
      await faultOf(xmlOf("1;2024-01-31;AB;y"), "invalid", /field f .* fixed value/);
      await faultOf(xmlOf(";2024-01-31;AB;x"), "invalid", /field n of the record L is empty/);
    });

    it("gives an empty element where the schema allows one, and otherwise none or a nil one", async () => {
      const xmlOf = await linesOf(by(";"), [
        field("s", OPTIONAL),
        field("n", { type: "xs:int", ...OPTIONAL }),
        field("z", { type: "xs:int", nillable: true }),
        field("o", OPTIONAL),
      ]);
      assert.equal(
        await xmlOf(";;"),
        '<L><s/><z xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/></L>',
      );
    });

    it("leaves out empty nodes where the schema suppresses them, which fails for a required one", async () => {
      const xmlOf = await linesOf(
        by(";"),
        [field("a"), record("N", { ...by(","), ...OPTIONAL }, ...fields("xy", OPTIONAL)), field("b", OPTIONAL)],
        { suppress_empty_nodes: true },
      );
      assert.equal(await xmlOf("1;,;"), "<L><a>1</a></L>");
      await faultOf(xmlOf(";;2"), "invalid", /field a of the record L is empty.*suppress_empty_nodes/);
    });

    it("converts dates and times from their format", async () => {
      for (const [type, format, text, value] of [
        ["date", "dd.MM.yy", "29.02.24", "2024-02-29"],
        ["date", "d-MMM-yy", "5-OCT-87", "1987-10-05"],
        ["time", "h:mm tt", "12:05 AM", "00:05:00"],
        ["dateTime", "yyyyMMdd'T'HHmmss.fffzzz", "20240131T235958.120-05:00", "2024-01-31T23:59:58.120-05:00"],
        ["string", "yyyyMMdd", "20240131", "20240131"],
      ]) {
        const xmlOf = await linesOf(by(";"), [field("d", { type: `xs:${type}`, datetime_format: format })]);
        assert.equal(await xmlOf(text), `<L><d>${value}</d></L>`);
        if (format === "dd.MM.yy")
          await faultOf(xmlOf("29.02.23"), "invalid", /^Line 1: The field d .* format dd\.MM\.yy/);
      }
    });
  });

  it("reads a large file in another thread, with the line of its one bad value", async () => {
    const xmlOf = await linesOf(by(";"), [field("a"), field("n", { type: "xs:short" })]);
    const text = "€uro;1\n".repeat(70_000);
    assert.equal(await xmlOf(text), "<L><a>€uro</a><n>1</n></L>".repeat(70_000));
    await faultOf(xmlOf(`${text}x;99999\n${text}`), "invalid", /^Line 70001: The field n/);
  });
});
