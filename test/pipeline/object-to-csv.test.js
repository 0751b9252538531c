const assert = require("node:assert/strict");
const { parse } = require("csv-parse/sync");
const { encode } = require("../../dist/model/encode.js");
const { readSettings } = require("../../dist/settings/fields.js");
const { transformSchema } = require("../../dist/settings/transform.js");
const { closeAll, faultOf, map, read } = require("./support");

const csvOf = async (payload, settings) => (await map({ kind: "object-to-csv", ...settings }, payload)).payload;
const fromXml = async (xml, settings) => csvOf((await map({ kind: "xml-to-object" }, xml)).payload, settings);
const fails = (work, description) => faultOf(work, "transform", description);
const lines = (...all) => all.map((line) => `${line}\r\n`).join("");

describe("object-to-csv", () => {
  afterEach(closeAll);

  describe("columns", () => {
    it("are the keys of all rows, each value under its own name", async () => {
      const rows = [{ id: 1, name: "a" }, { name: "b", id: 2 }, { id: 3, "unit.price": 4 }, {}];
      assert.equal(await csvOf(rows), lines("id,name,unit.price", "1,a,", "2,b,", "3,,4", ",,"));
    });

    it("are picked and ordered by the setting, and empty where no row has one", async () => {
      const columns = ["b", "note", "a", "constructor"];
      assert.equal(await csvOf({ a: 1, b: 2, secret: 3 }, { columns }), lines("b,note,a,constructor", "2,,1,"));
      assert.equal(await csvOf([], { columns: ["a", "b"] }), lines("a,b"));
      assert.equal(await csvOf([]), "");
    });

    it("fail where a name is misspelled, or none is right", async () => {
      const row = { id: 1, order_no: 2 };
      const { detail } = await fails(csvOf(row, { columns: ["id", "OrderNo"] }), /no row has the column "OrderNo"/);
      assert.match(detail, /order_no/);
      await fails(csvOf(row, { columns: ["x", "y"] }), /no row has any of the columns/);
    });

    it("are named by their path for nested values", async () => {
      const rows = [
        { id: 1, to: { city: "Ulm", zip: "089" }, tags: ["a", 1n] },
        { id: 2, to: null, tags: [] },
      ];
      assert.equal(await csvOf(rows), lines("id,to.city,to.zip,tags", '1,Ulm,089,"[""a"",1]"', "2,,,"));
      const picked = await csvOf(rows, { columns: ["to.zip", "to"] });
      assert.equal(picked, lines("to.zip,to", '089,"{""city"":""Ulm"",""zip"":""089""}"', ","));
      const mixed = await csvOf([{ to: "Ulm" }, { to: { zip: 1 } }], { columns: ["to"] });
      assert.equal(mixed, lines("to", "Ulm", '"{""zip"":1}"'));
      const customer = { customer: { name: "a", city: "b" } };
      assert.equal(await csvOf(customer, { columns: ["customer.city"] }), lines("customer.city", "b"));
    });

    it("are never shared by two values, nor blind to a list", async () => {
      await fails(csvOf([{ "a.b": 1, a: { b: 2 } }]), /two values would share a column/);
      const [one, many] = [{ line: { sku: 1 } }, { line: [{ sku: 2 }, { sku: 3 }] }];
      await fails(csvOf([one, many]), /row 2 has a list where a column takes one value/);
      await fails(csvOf([{ id: 1, ...many }], { columns: ["id", "line.sku"] }), /row 1 has a list/);
    });

    it("are no more than a spreadsheet has", async () => {
      await fails(
        csvOf(Array.from({ length: 20_000 }, (_, n) => ({ [`k${n}`]: n }))),
        /more than 16384 different keys/,
      );
    });

    it("name the places of a list of lists", async () => {
      assert.equal(
        await csvOf([
          ["H", 1],
          ["D", 2, 3],
        ]),
        lines("H,1", "D,2,3"),
      );
      assert.equal(await csvOf([[1, 2], [3]], { columns: ["a", "b"] }), lines("a,b", "1,2", "3,"));
      await fails(csvOf([[1], [1, 2]], { columns: ["a"] }), /row 2 has 2 values, and the columns setting names 1/);
    });
  });

  describe("values", () => {
    it("are written in full", async () => {
      const decimal = { toJSON: () => "1.10" };
      const row = [
        true,
        false,
        null,
        undefined,
        0,
        2n ** 70n,
        1.5e21,
        -1.5e-7,
        new Date(0),
        Buffer.from("hi"),
        decimal,
      ];
      assert.equal(
        await csvOf([row]),
        lines(
          "true,false,,,0,1180591620717411303424,1500000000000000000000,-0.00000015,1970-01-01T00:00:00.000Z,aGk=,1.10",
        ),
      );
      assert.equal(await csvOf([{ set: new Set([1]), map: new Map([["a", 1]]) }]), lines("set,map", '[1],"{""a"":1}"'));
    });

    it("are quoted where a reader would otherwise split or skip them", async () => {
      const written = await csvOf([["a;b", "a,b", 'a"b', "a\nb", "a\rb"]], { delimiter: ";" });
      assert.equal(written, lines('"a;b";a,b;"a""b";"a\nb";"a\rb"'));
      assert.equal(await csvOf([{ a: "" }, { a: "x" }]), lines("a", '""', "x"));
      assert.equal(await csvOf({ a: 1, b: 2 }, { delimiter: "tab", header: false }), lines("1\t2"));
    });

    it("fail with their place if they have no text", async () => {
      for (const b of [Number.NaN, -Infinity, new Date(Number.NaN), () => 1]) {
        await fails(csvOf([{ a: 1 }, { b }]), /row 2, column 2 is NaN/);
      }
      const loop = { a: 1 };
      loop.self = loop;
      await fails(csvOf([loop]), /holds itself/);
      await fails(csvOf([{ a: 1 }, null]), /row 2 is not an object/);
      await fails(csvOf([[1], { a: 1 }]), /row 2 is not a list/);
      await fails(csvOf("<a/>"), /xml-to-object/);
    });

    it("stay text where a spreadsheet would run them, in the header too", async () => {
      const formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "  =1", "-A1", "＝1", "-2*3", "-1e1+cmd"];
      const numbers = ["-32,50", "-1.234,50", "-1 234.5", "-.5", "-1e-7", "-5%", "-", "a=b", -3, -4n];
      const written = await csvOf([formulas, numbers], { delimiter: ";" });
      assert.equal(written, lines(formulas.map((cell) => `'${cell}`).join(";"), numbers.join(";")));
      assert.equal(await csvOf({ "=a": "=b" }), lines("'=a", "'=b"));
      assert.equal(await csvOf({ "=a": "=b" }, { formulas: true }), lines("=a", "=b"));
    });

    it("keeps text from being a formula in a spreadsheet that splits by another separator", async () => {
      const row = ["a;=1+1", "a;-2+cmd|x", "a,@SUM(A1)", "100,-", "+1;+2"];
      assert.equal(await csvOf([row]), lines(`a;'=1+1,a;'-2+cmd|x,"a,@SUM(A1)","100,-",'+1;+2`));
      assert.equal(await csvOf([row], { delimiter: ";" }), lines(`"a;=1+1";"a;-2+cmd|x";a,'@SUM(A1);100,-;"'+1;+2"`));
    });
  });

  describe("a document", () => {
    const row = (n) => `<Row no="${n}"><Qty>${n}</Qty><To><City>c${n}</City></To></Row>`;

    it("gives the same columns for many rows, one or none", async () => {
      const columns = ["no", "Qty", "To.City"];
      for (const [start, end] of [
        ["<R>", "</R>"],
        ["<R><Rows>", "</Rows></R>"],
      ]) {
        assert.equal(await fromXml(start + row(1) + row(2) + end), lines("no,Qty,To.City", "1,1,c1", "2,2,c2"));
        assert.equal(await fromXml(start + row(1) + end), lines("no,Qty,To.City", "1,1,c1"));
        assert.equal(await fromXml(`${start}\n${end}`, { columns }), lines("no,Qty,To.City"));
        assert.equal(await fromXml(start + end), "");
      }
      assert.equal(await fromXml("<R><Id>1</Id><Id>2</Id></R>"), lines("Id", "1", "2"));
      assert.equal(await fromXml("<R><Id>1</Id></R>"), lines("Id", "1"));
      assert.equal(await fromXml(row(1)), lines("no,Qty,To.City", "1,1,c1"));
    });

    it("finds the named columns of a single row whose only child is nested", async () => {
      const xml = "<R><Row><To><City>Ulm</City></To></Row></R>";
      assert.equal(await fromXml(xml, { columns: ["To.City"] }), lines("To.City", "Ulm"));
    });

    it("has an element's text in one column, with attributes or without", async () => {
      const xml = '<R><Row><Qty unit="kg">2</Qty></Row><Row><Qty>3</Qty></Row><Row/></R>';
      assert.equal(await fromXml(xml), lines("Qty,Qty.unit", "2,kg", "3,", ","));
      assert.equal(await fromXml('<R><Row><Qty unit="kg">2</Qty></Row></R>', { columns: ["Qty"] }), lines("Qty", "2"));
    });

    it("repeats what stands around the rows in each", async () => {
      const dated = (rows) => `<R day="mon">${rows}</R>`;
      const columns = ["R.day", "no"];
      assert.equal(await fromXml(dated(row(1) + row(2)), { columns }), lines("R.day,no", "mon,1", "mon,2"));
      assert.equal(await fromXml(dated(""), { columns }), lines("R.day,no"));
      const order = (...skus) => `<O><Id>7</Id><Lines>${skus.map((sku) => `<L sku="${sku}"/>`).join("")}</Lines></O>`;
      assert.equal(await fromXml(order("a", "b")), lines("Id,Lines.L.sku", "7,a", "7,b"));
      assert.equal(await fromXml(order("a")), lines("Id,Lines.L.sku", "7,a"));
      assert.equal(await fromXml(order("a", "b"), { columns: ["Id"] }), lines("Id", "7"));
      for (const xml of [order("a", "b"), order("a")])
        await fails(fromXml(xml, { columns: ["Id", "sku"] }), /"sku" is inside another element/);
      await fails(fromXml('<O><A n="1"/><A n="2"/><B n="1"/><B n="2"/></O>'), /several lists of records/);
    });
  });

  describe("encodings", () => {
    it("give bytes, with one mark however long the table is", async () => {
      const rows = Array.from({ length: 3000 }, () => ["€".padEnd(50, "x")]);
      const text = await csvOf(rows);
      assert.deepEqual(await csvOf(rows, { encoding: "utf-8-bom" }), Buffer.from(`\uFEFF${text}`));
      assert.deepEqual(await csvOf(rows, { encoding: "UTF-16LE" }), Buffer.from(`\uFEFF${text}`, "utf16le"));
      assert.deepEqual(await csvOf([["Zoë €"]], { encoding: "windows-1252" }), Buffer.from("Zoë \x80\r\n", "latin1"));
      const failing = csvOf([...rows, ["a\nbŁ"]], { encoding: "windows-1252" });
      assert.match((await fails(failing, /^[^Ł]*line 3002, column 2 [^Ł]*$/)).detail, /Ł/);
    });

    it("never write a character that would be read as another", () => {
      const unfit = { "iso-8859-1": "€\x80", ascii: "é", "windows-1252": "\uFFFD😀", cp850: "€", "utf-8": "\uD83D" };
      for (const [encoding, characters] of Object.entries(unfit)) {
        for (const character of characters) assert.throws(() => encode(`a${character}`, encoding), /line 1, column 2/);
      }
    });
  });

  it("refuses settings that cannot work", () => {
    const raw = { kind: "object-to-csv", delimiter: '"', encoding: "klingon", columns: ["a", "a"], header: "no" };
    const { problems, settings } = readSettings(transformSchema, raw);
    assert.deepEqual(problems.map(({ setting }) => setting).sort(), ["columns", "delimiter", "encoding"]);
    assert.equal(settings.header, false);
  });

  it("writes what a CSV reader and a receive port read back", async () => {
    let seed = 14;
    const below = (n) => (seed = (seed * 48_271) % 2_147_483_647) % n;
    const pick = (choices) => choices[below(choices.length)];
    const bits = ["a", "ë", "7", " ", ",", ";", "\t", "|", '"', "\n", "\r\n", "\r", "=", "-", "'", "\\"];
    const cell = () => Array.from({ length: below(5) }, () => pick(bits)).join("");
    for (let round = 0; round < 40; round++) {
      const delimiter = pick([",", ";", "\t", "|"]);
      const encoding = pick(["utf-8", "utf-8-bom", "utf-16le", "utf-16be", "windows-1252", "iso-8859-15", "cp850"]);
      const rows = Array.from({ length: 1 + below(6) }, (_, n) => ({ id: `n${n}`, größe: cell(), note: cell() }));
      const written = await csvOf(rows, { delimiter, encoding, formulas: true });
      assert.deepEqual((await read({ format: "csv", delimiter, encoding }, written)).payload, rows, `round ${round}`);
      if (encoding === "utf-8") assert.deepEqual(parse(written, { delimiter, columns: true }), rows);
    }
  });
});
