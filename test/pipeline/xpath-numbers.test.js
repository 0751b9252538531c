const assert = require("node:assert/strict");
const fc = require("fast-check");
const { closeAll, faultOf, open, read, refuses, split } = require("./support.js");

const promoting = (expression, type) => ({ format: "xml", promote: [{ name: "v", expression, type }] });
const valueOf = async (expression, id, type) =>
  (await read(promoting(expression, type), `<o><id>${id}</id></o>`)).properties.v;

describe("a number that an XPath turns into text", () => {
  afterEach(closeAll);

  const EAN = "4006381333931";
  const cases = [
    ["concat('K',number(id))", EAN, `K${EAN}`],
    ["string(id + 1)", EAN, "4006381333932"],
    ["substring(id * 1, 11, 1 + 2)", EAN, "931"],
    ["translate(-id, '3', 'x')", EAN, "-4006x81xxx9x1"],
    ["string-length(floor(id))", EAN, "13"],
    ["normalize-space((sum(id) div 1000))", "4006381333931500", "4006381333931.5"],
    [`string(round(id)) = '${EAN}' and starts-with(id - 0, '4006') and not(contains(0 + id, 'e'))`, EAN, "true"],
    ["substring-after(id div 10, '.')", EAN, "1"],
    [`id[concat('K', number()) = 'K${EAN}']`, EAN, EAN],
    [
      `concat(${EAN}, '|', 0.00000010, '|', 1 div 0, '|', number('x'), '|', number(true()))`,
      "",
      `${EAN}|0.0000001|Infinity|NaN|1`,
    ],
    ["concat(number(substring(id + 1, 2)), '')", `1${EAN}`, "4006381333932"],
    ["concat('', id * 1000000000)", EAN, `${EAN}000000000`],
    ["concat('', id + 1)", "9007199254740990", "9007199254740991"],
    ["concat('', id div 10000000)", "-1.5", "-0.00000015"],
    ["concat('', id + 0.2)", "0.1", "0.3"],
    ["concat('', number(id))", " 00340434161094042557\n", "340434161094042557"],
    ["concat('', number(id))", "-1234567890123456.7800", "-1234567890123456.78"],
    ["concat('', number(id))", "-0.00", "0"],
    ["concat('', number(id))", "2E10", "20000000000"],
    ["number(id)", "0.00000001", "0.00000001"],
    ["concat(div div mod, '|', div * div, '|', count(*) * 2)", "", "NaN|NaN|2"],
  ];
  for (const [expression, id, expected] of cases) {
    it(`gives ${expected} for ${expression}`, async () => assert.equal(await valueOf(expression, id), expected));
  }

  it("keeps every digit of any decimal, and of any result that a double can hold", async () => {
    const direct = await open(promoting("concat('', number(.))"));
    const calculated = await open(promoting("concat('', . * 1)"));
    const decimals = (digits, places) =>
      fc.tuple(fc.bigInt(-digits, digits), fc.integer({ min: 0, max: places })).map(([whole, point]) => {
        const text = String(whole < 0 ? -whole : whole).padStart(point + 1, "0");
        const [before, after] = [text.slice(0, text.length - point), text.slice(text.length - point)];
        return `${whole < 0 ? "-" : ""}${before}${`.${after}`.replace(/\.?0*$/, "")}`;
      });
    const keeps = (pipeline, numbers) =>
      fc.assert(
        fc.asyncProperty(numbers, async (text) =>
          assert.equal((await pipeline.read({ payload: `<o>${text}</o>` })).properties.v, text),
        ),
        { seed: 1, numRuns: 150 },
      );
    await keeps(direct, decimals(10n ** 30n, 30));
    await keeps(calculated, fc.oneof(decimals(10n ** 14n, 20), decimals(2n ** 53n - 1n, 0)));
  });

  it("fails a calculation that would lose digits", async () => {
    await faultOf(valueOf("concat('K', id + 1)", "340434161094042557"), "invalid", /promote\[1\].* too long/);
    await faultOf(valueOf("concat('K', id * id)", EAN), "invalid", /too long/);
    await faultOf(valueOf("number(id)", "340434161094042557", "number"), "invalid", /at most 15 digits/);
  });

  it("gives a property of the type number the value that is written", async () => {
    assert.equal(await valueOf("number(id)", "1.14", "number"), 1.14);
    await faultOf(valueOf("number(id)", "x"), "invalid", /must be a single value/);
  });

  it("is refused at deploy where conversions are nested beyond reason @full", () =>
    refuses(open(promoting(`${"string(number(".repeat(6)}id${"))".repeat(6)}`)), "promote[1].expression", /too often/));

  it("selects documents by such text in a split", async () => {
    const settings = { format: "xml", split: `/b/o[concat('K', @id + 0) = 'K${EAN}']` };
    const parts = await split(settings, `<b><o id="1"/><o id="${EAN}"/></b>`);
    assert.deepEqual(
      parts.map(({ payload }) => payload),
      [`<o id="${EAN}"/>`],
    );
  });

  it("has no exponent as a JSONata promotion's text either", async () => {
    const promote = ["large", "small"].map((name) => ({ name, kind: "jsonata", expression: name }));
    const { properties } = await read({ promote }, { large: 1.5e21, small: -2.5e-7 });
    assert.deepEqual(properties, { large: "1500000000000000000000", small: "-0.00000025" });
  });
});
