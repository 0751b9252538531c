const assert = require("node:assert/strict");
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
    semicolons: ["id;t\n1;a\n", /semicolons.*delimiter/],
    "semicolons with decimal commas": ["id;t\n1;2,5\n", /semicolons.*delimiter/],
    "semicolons with quotes": ['"id";"t"\n"1";"a"\n', /delimiter/],
    tabs: ["id\tt\n1\ta\n", /tabs.*delimiter/],
    "a title": ["Orders\nid,t\n1,a\n", /skipLines/],
    "a title with a comma": ["Orders, March\nid,t,u\n1,a,b\n", /skipLines/],
    "a title padded with commas": ["Orders,\nid,t\n1,a\n", /skipLines/],
    "a title and semicolons": ["Orders\nid;t\n1;a\n", /delimiter.*skipLines/],
    "Excel's sep line": ["sep=,\nid,t\n1,a\n", /skipLines/],
    "a repeated column": ["id,id\n1,2\n", /repeats/],
    "another encoding": [Buffer.from("n\nZoë\n", "latin1"), /encoding setting/],
    "a NUL in a value": ["id,t\n1,a\0\n", /NUL character at line 2/],
    "an unclosed quote": ['id,t\n1,"a\n', /cut off/],
    "an inch mark": ['id,t\n1,24" screen\n', /line 2.*quote doubled/],
    "an .xlsx file": [Buffer.from("504b030414000600b5", "hex"), /workbook.*as CSV/],
    "an .xls file": [Buffer.from("d0cf11e0a1b11ae1", "hex"), /workbook.*as CSV/],
    "no header": ["", /empty/],
  };
  for (const [what, [payload, advice]] of Object.entries(misfits)) {
    it(`fails whole, naming the cause, on ${what}`, () =>
      faultOf(split({ ...rows, recoverable: true }, payload), "malformed", advice));
  }

  it("takes a table that really has one column, or unused columns at its end", async () => {
    assert.deepEqual(await table("id\n1\n2\n"), [{ id: "1" }, { id: "2" }]);
    assert.deepEqual(await table("id,,\n1,,\n"), [{ id: "1" }]);
  });

  it("gives no parts for a table with only a header", async () => {
    assert.deepEqual(await split(rows, "id,t\r\n"), []);
  });

  it("fails a row that does not fit by its line, alone if recoverable", async () => {
    const text = 'id,t\n1,"a\r\nb"\n2\n3,c\n';
    await faultOf(table(text), "malformed", /^Line 4: The row has 1 values/);
    const parts = await split({ ...rows, recoverable: true }, text);
    assert.deepEqual(
      parts.map(({ fault, payload }) => fault?.reason ?? payload.id),
      ["1", "malformed", "3"],
    );
    await faultOf((await open(rows)).readPart({ payload: parts[1].payload }), "malformed", /does not fit/);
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
    await refuses(open({ format: "csv", delimiter: '"' }), "delimiter", /quote/);
  });
});
