const assert = require("node:assert/strict");
const { closeAll, faultOf, open, read, split, utf16 } = require("./support.js");

const list = async (payload, settings) => (await read({ format: "jsonl", ...settings }, payload)).payload;
const rows = { format: "jsonl", split: "rows", recoverable: true };
const checked = { schemas: ["order.schema.json"] };
const LONG = "1234567890123456789012345";

describe("a JSON Lines pipeline", () => {
  afterEach(closeAll);

  it("gives a list of the values, however the file was saved", async () => {
    const text = '{"n":"Zoë\u2028"}\r\n\r\n [1] \n\uFEFFnull\r"a"\r\n\x1A';
    for (const payload of [text, Buffer.from(`\uFEFF${text}`), utf16(text)]) {
      assert.deepEqual(await list(payload), [{ n: "Zoë\u2028" }, [1], null, "a"]);
    }
    assert.deepEqual(await list(Buffer.from('"Zoë"', "latin1"), { encoding: "windows-1252" }), ["Zoë"]);
  });

  it("keeps a long number as text, which counts as a number for a schema", async () => {
    assert.deepEqual(await list(`{"id":${LONG}}\n{"id":2}`, checked), [{ id: LONG }, { id: 2 }]);
  });

  it("validates each line, or the whole against a schema for a list", async () => {
    await faultOf(list('{"id":1}\n\n{"id":"2"}', checked), "invalid", /^Line 3: .*\/id must be integer/);
    await faultOf(list('{"id":1}\n'.repeat(3), { schemas: ["pair.schema.json"] }), "invalid", /more than 2 items/);
  });

  it("promotes from each row", async () => {
    const promote = [{ name: "id", kind: "jsonata", expression: "id", type: "number" }];
    const parts = await split({ ...rows, promote }, '{"id":1}\n{"id":2}');
    assert.deepEqual(
      parts.map(({ properties }) => properties.id),
      [1, 2],
    );
  });

  it("fails a bad line alone, keeps it whole, and takes it once it is corrected", async () => {
    const text = ' {"id":1,}\r\n{"id":2}\r\n{"id":';
    await faultOf(list(text), "malformed", /^Line 1: The JSON is not well formed at character 10: a comma/);
    const parts = await split(rows, text);
    assert.deepEqual(
      parts.map(({ fault, payload }) => [fault?.reason, payload]),
      [
        ["malformed", ' {"id":1,}'],
        [undefined, { id: 2 }],
        ["malformed", '{"id":'],
      ],
    );
    const { readPart } = await open({ ...rows, ...checked });
    await faultOf(readPart({ payload: parts[2].payload }, { place: "Line 3" }), "malformed", /^Line 3: .*cut off/);
    await faultOf(readPart({ payload: "{}" }), "invalid", /required property 'id'/);
    for (const payload of ['{\n"id": 3}\n', Buffer.from('{"id":3}'), { id: 3 }]) {
      assert.deepEqual((await readPart({ payload })).payload, { id: 3 });
    }
  });

  it("does not take an invalid string for the JSON that it spells", async () => {
    const [{ payload }] = await split({ ...rows, ...checked }, JSON.stringify('{"id":1}'));
    await faultOf((await open({ ...rows, ...checked })).readPart({ payload }), "invalid", /must be object/);
  });

  it("fails whole on JSON that goes over several lines", async () => {
    for (const text of ['[\n{"id":1},\n{"id":2}\n]', '{"a":[\n1\n]}', '{\n"a":1\n}\n{\n"a":2\n}']) {
      await faultOf(split(rows, text), "malformed", /several lines.*format json/);
    }
  });

  it("takes an empty file only with allowEmpty", async () => {
    await faultOf(split(rows, "\n"), "malformed", /empty.*allowEmpty/);
    assert.deepEqual(await split({ ...rows, allowEmpty: true }, Buffer.alloc(0)), []);
  });

  it("gives a large file in order and in chunks, with the line of each bad row", async () => {
    const lines = Array.from({ length: 15_000 }, (_, id) => (id === 14_000 ? "{" : `{"id":${id}}`));
    const chunks = [];
    for await (const chunk of (await open(rows)).split({ payload: lines.join("\n") })) chunks.push(chunk);
    assert.ok(chunks.length > 1);
    const parts = chunks.flat();
    assert.deepEqual(
      parts.map(({ fault, payload }) => (fault ? payload : JSON.stringify(payload))),
      lines,
    );
    assert.equal(parts[14_000].place, "Line 14001");
  });
});
