const assert = require("node:assert/strict");
const { stringify } = require("csv-stringify/sync");
const fc = require("fast-check");
const { readSettings } = require("../../dist/settings/fields.js");
const { pipelineRules, pipelineSchema } = require("../../dist/settings/pipeline.js");
const { brokenRules } = require("../../dist/settings/rules.js");
const { closeAll, faultOf, open, read, refuses, split, utf16 } = require("./support.js");

const table = async (payload, settings) => (await read({ format: "csv", ...settings }, payload)).payload;
const rows = { format: "csv", split: "rows" };

describe("a CSV pipeline", () => {
  afterEach(closeAll);

  it("reads a spreadsheet's marks, quotes, line ends and empty rows", async () => {
    const text = 'id,t\r\n01,"a""b"\r\n\r\n2E10,"x\ny"\n,\r\n';
    for (const payload of [Buffer.from(`\uFEFF${text}`), utf16(text), `\uFEFF${text}`]) {
      assert.deepEqual(await table(payload), [
        { id: "01", t: 'a"b' },
        { id: "2E10", t: "x\ny" },
      ]);
    }
  });

  it("leaves out the Ctrl-Z that ends a file", async () => {
    assert.deepEqual(await table("id\r\n1\r\n\x1A"), [{ id: "1" }]);
    assert.deepEqual(await table("id,t\r\n1,a\x1A"), [{ id: "1", t: "a" }]);
  });

  it("follows the delimiter, encoding and skipLines settings", async () => {
    const bytes = Buffer.from('A 5" title\r\n\r\nn;price\r\nZoë;5 \x80\r\n', "latin1");
    assert.deepEqual(await table(bytes, { delimiter: ";", encoding: "windows-1252", skipLines: 2 }), [
      { n: "Zoë", price: "5 €" },
    ]);
    assert.deepEqual(await table("a\tb\n1\t2", { delimiter: "\\t" }), [{ a: "1", b: "2" }]);
  });

  it("drops a space after the delimiter only where the header has one too", async () => {
    assert.deepEqual(await table('a, b, c\n1, x, "y, z"'), [{ a: "1", b: "x", c: "y, z" }]);
    assert.deepEqual(await table("a,b\n1, x"), [{ a: "1", b: " x" }]);
  });

  const misfits = {
    "another encoding": [Buffer.from("n\nZoë\n", "latin1"), /encoding setting/],
    "a NUL in a value": ["id,t\n1,a\0\n", /NUL character at line 2/],
    "an .xlsx file": [Buffer.from("504b030414000600b5", "hex"), /workbook.*as CSV/],
    "an .xls file": [Buffer.from("d0cf11e0a1b11ae1", "hex"), /workbook.*as CSV/],
    "an empty file": ["", /empty/],
  };
  for (const [what, [payload, advice]] of Object.entries(misfits)) {
    it(`fails whole, naming the cause, on ${what}`, () =>
      faultOf(split({ ...rows, recoverable: true }, payload), "malformed", advice));
  }

  it("reads values as exports write them", async () => {
    assert.deepEqual(await table('id,t,n\n1,Monitor 24" black,2\n="007", "a, b" ,12"'), [
      { id: "1", t: 'Monitor 24" black', n: "2" },
      { id: "007", t: "a, b", n: '12"' },
    ]);
  });

  it("reads what a library writes, and takes any other delimiter that is set", async () => {
    const cell = fc.string({ unit: fc.constantFrom(...'a1 ,;|="\t\r\né'), maxLength: 6 });
    const options = fc.record({
      delimiter: fc.constantFrom(";", "\t", "|", "||", " ", "~"),
      record_delimiter: fc.constantFrom("\n", "\r\n", "\r"),
      quoted: fc.boolean(),
      eof: fc.boolean(),
    });
    const written = fc.array(fc.record({ id: fc.constant("x"), t: cell, u: cell }), { minLength: 1, maxLength: 5 });
    const readsBack = async (values, { delimiter, ...more }) => {
      const text = stringify(values, { header: true, delimiter, quoted_match: /[\r\n|]/, ...more });
      assert.deepEqual(
        await table(text, { delimiter }),
        values.map((row) => ({ ...row })),
      );
    };
    await fc.assert(fc.asyncProperty(written, options, readsBack), { seed: 14, numRuns: 300 });
  });

  it("gives no parts for a table with only a header", async () => {
    assert.deepEqual(await split(rows, "id,t\r\n"), []);
  });

  it("takes an empty file only with allowEmpty", async () => {
    assert.deepEqual(await split({ ...rows, allowEmpty: true }, "\r\n"), []);
  });

  describe("with a bad row", () => {
    const recoverable = { ...rows, recoverable: true };
    const headless = { header: "no", columns: ["id", "t", "n"] };

    /** Each row's id, or what was kept of it. What was kept must fail again for the same cause. */
    async function outcomes(text, settings = {}) {
      const pipeline = await open({ ...recoverable, ...settings });
      const parts = await split({ ...recoverable, ...settings }, text);
      for (const { payload, place, fault } of parts.filter((part) => part.fault)) {
        const again = await faultOf(pipeline.readPart({ payload }, { place }), "malformed", /^Line \d+: /);
        assert.equal(again.description, fault.description);
      }
      return parts.map(({ fault, place, payload }) => (fault ? [place, payload] : payload.id));
    }

    const badRows = {
      "too few values": ["2,b", /The row has 2 values where 3/],
      "too many values": ['2,"b",2,5', /The row has 4 values.*in quotes/],
      "an unclosed quote": ['2,"b,2', /A quoted value is not closed/],
      "a quote that is not doubled": ['2,"24" screen",2', /The row has a quote out of place/],
      "text after its quotes": ['2,"Big" screen,2', /The row has a quote out of place/],
      "a bad quote in a value of several lines": ['2,"says "hi"\r\nto a, b, c\r\nand d, e",2', /The row has a quote/],
    };
    for (const [what, [bad, cause]] of Object.entries(badRows)) {
      it(`fails the one with ${what} alone, and keeps it as typed under its header`, async () => {
        for (const [rest, ids] of [
          ["", []],
          ["\r\n3,c,3\r\n", ["3"]],
          ['\r\n3,24" wide,3\r\n"4","d",4', ["3", "4"]],
        ]) {
          const text = `id,t,n\r\n1,"a\r\nb",1\r\n${bad}${rest}`;
          assert.deepEqual(await outcomes(text), ["1", ["Line 4", `id,t,n\n${bad}`], ...ids]);
          await faultOf(table(text), "malformed", new RegExp(`^Line 4: ${cause.source}`));
        }
      });
    }

    it("keeps the delimiter with a row whose header does not show it", async () => {
      assert.deepEqual(await outcomes("id;t, u;n\n1;a;1\n2,b;2\n3;c;3"), [
        "1",
        ["Line 3", "sep=;\nid;t, u;n\n2,b;2"],
        "3",
      ]);
      assert.deepEqual(await outcomes("1;a;1\n2,b,2\n3;c;3", headless), ["1", ["Line 2", "sep=;\n2,b,2"], "3"]);
      assert.deepEqual(await outcomes("1;a;1\n2,b,2\n3;c;3", { ...headless, delimiter: ";" }), [
        "1",
        ["Line 2", "2,b,2"],
        "3",
      ]);
    });

    it("fails a row whose stray delimiter has moved a value into an empty last column", async () => {
      assert.deepEqual(await outcomes("id,t,n\n1,a,\n2,Doe, J,\n3,c,x"), ["1", ["Line 3", "id,t,n\n2,Doe, J,"], "3"]);
    });

    it("does not let an unclosed quote and a later inch mark swallow the rows between them", async () => {
      const swallowed = '2,"b,2\n3,c,3\n4,24",4';
      const text = `id,t,n\n${swallowed}\n5,"Mill Lane, 2\nLeeds, UK",5`;
      assert.deepEqual(await outcomes(text), [["Line 2", `id,t,n\n${swallowed}`], "5"]);
      assert.equal((await table(text, { header: "yes" }))[0].t, "b,2\n3,c,3\n4,24");
    });

    it("sees swallowed rows whatever their ids, and in a file with no header", async () => {
      const swallowed = 'A-2,"b,2\nA-3,24",3';
      assert.deepEqual(await outcomes(`id,t,n\n${swallowed}`), [["Line 2", `id,t,n\n${swallowed}`]]);
      assert.deepEqual(await outcomes(swallowed, { ...headless, delimiter: "," }), [["Line 1", swallowed]]);
    });

    it("knows totals by their sums, however the amounts are written", async () => {
      for (const [a, b, sum] of [
        ["1.200,10", "-0,2", "1.199,90"],
        ["$1,200.10", "(0.20)", "$1,199.90"],
      ]) {
        await faultOf(table(`id;n\n1;${a}\n2;${b}\nTotal;${sum}`), "malformed", /^Line 4: .*skipLastLines/);
      }
    });

    it("takes a last row that only starts like totals", async () => {
      assert.deepEqual(await outcomes("id;t;n\n1;a;2\nTotal;fuel;45"), ["1", "Total"]);
      assert.deepEqual(await outcomes("id;t;n\n;;1\n;;2"), ["", ""]);
    });

    it("fails a last row of totals, or an end mark, alone", async () => {
      for (const footer of ["Total;;3,50", "Summe EUR:;;3,50", ";;3,50", "***END OF FILE***;;"]) {
        const text = `id;t;n\n1;a;3,50\n${footer}\n`;
        assert.deepEqual(await outcomes(text), ["1", ["Line 3", `id;t;n\n${footer}`]]);
        await faultOf(table(text), "malformed", /^Line 3: .*skipLastLines/);
        assert.equal((await table(text, { header: "yes" })).length, 2);
      }
    });

    it("takes one corrected row, as text or as an object, and validates it", async () => {
      const corrected = async (payload, settings) =>
        (await (await open({ ...rows, schemas: ["order.schema.json"], ...settings })).readPart({ payload })).payload;
      const row = { id: "2", t: "b;", n: "2" };
      for (const payload of ['id;t;n\n2;"b;";2\n', Buffer.from("id,t,n\r\n2,b;,2"), row]) {
        assert.deepEqual(await corrected(payload), row);
      }
      for (const payload of ['sep=;\n2;"b;";2', "2|b;|2"]) assert.deepEqual(await corrected(payload, headless), row);
      await faultOf(corrected("id,t\nx,b"), "invalid", /\/id must be integer/);
      await faultOf(corrected("2,b,2"), "malformed", /one row under its header/);
      await faultOf(corrected("id,t\n1,a\n2,b"), "malformed", /once for each/);
      await faultOf(corrected(["2", "b"]), "malformed", /as an object/);
    });
  });

  it("validates cells as the types that they spell, and leaves them text", async () => {
    const checked = { schemas: ["order.schema.json"] };
    assert.deepEqual(await table("id,total,day\n007,,\n", checked), [{ id: "007", total: "", day: "" }]);
    await faultOf(table("id,total\n1,2\n2,-1\n", checked), "invalid", /^Line 3: .*\/total must be >= 0/);
    await faultOf(table("id,total\n,2\n", checked), "invalid", /required property 'id'/);
  });

  it("takes booleans as spreadsheets spell them, and a blank cell as absent and never as 0", async () => {
    const checked = { schemas: ["line.schema.json"] };
    const lines = await table("price,count,paid\n19.99, ,TRUE\n 2 ,1,False\n3,,1\n4,, \n", checked);
    assert.deepEqual(lines[0], { price: "19.99", count: " ", paid: "TRUE" });
    await faultOf(table("price,paid\n1,maybe\n", checked), "invalid", /\/paid must be boolean/);
    await faultOf(table("price,count\n  ,1\n", checked), "invalid", /required property 'price'/);
    for (const count of ["0x10", "Infinity"]) {
      await faultOf(table(`price,count\n1,${count}\n`, checked), "invalid", /\/count must be integer/);
    }
    await faultOf(table("id\n1\n0x10\n", { schemas: ["pair.schema.json"] }), "invalid", /\/1\/id must be integer/);
  });

  it("validates the table as a whole against a schema for a list", async () => {
    const checked = { schemas: ["pair.schema.json"] };
    assert.equal((await table("id\n1\n2\n", checked)).length, 2);
    await faultOf(table("id\n1\n2\n3\n", checked), "invalid", /more than 2 items/);
    await faultOf(table("id\n1\nx\n", checked), "invalid", /\/1\/id must be integer/);
  });

  it("reads a large table in order", async () => {
    const ids = Array.from({ length: 20_000 }, (_, id) => String(id));
    assert.deepEqual(
      (await table(`id,t\n${ids.map((id) => `${id},Zoë\n`).join("")}`)).map(({ id }) => id),
      ids,
    );
  });

  it("names a wrong setting", async () => {
    await refuses(open({ format: "csv", encoding: "klingon" }), "encoding", /windows-1252/);
    const blamed = (raw) => {
      const { settings, problems } = readSettings(pipelineSchema, { format: "csv", ...raw });
      return [...problems, ...brokenRules(pipelineRules, settings)].map(({ setting }) => setting);
    };
    assert.deepEqual(blamed({ delimiter: '"' }), ["delimiter"]);
    assert.deepEqual(blamed({ header: "no" }), ["columns"]);
    assert.deepEqual(blamed({ columns: ["id"] }), ["header"]);
    assert.deepEqual(blamed({ format: "jsonl", split: "$" }), ["split"]);
  });
});
