const assert = require("node:assert/strict");
const { declarationsIn } = require("../../dist/pipeline/transforms/xslt/script/declarations.js");
const { fingerprintOf, standardAmong } = require("../../dist/pipeline/transforms/xslt/script/recognise.js");
const { STANDARD } = require("../../dist/pipeline/transforms/xslt/script/standard.js");

const call = (name, ...args) => STANDARD.get(name).run(args, new Map());

/** Each case is a function's name, its arguments and its result. */
function gives(title, ...cases) {
  it(title, () => {
    for (const [name, ...rest] of cases) {
      const args = rest.slice(0, -1);
      assert.equal(call(name, ...args), rest.at(-1), `${name}(${JSON.stringify(args)})`);
    }
  });
}

function inTimeZone(zone, work) {
  const before = process.env.TZ;
  process.env.TZ = zone;
  try {
    work();
  } finally {
    if (before === undefined) delete process.env.TZ;
    else process.env.TZ = before;
  }
}

describe("the standard functoids", () => {
  gives(
    "read numbers as .NET does, with thousands separators anywhere",
    ["MathAdd", "1,234.5", " +.5 ", "1235"],
    ["MathAdd", "1,5", "1e2", "5.", "120"],
    ...["", " ", ",5", "1.2,3", "0x10", "5-", "1 000", "1e400", "\u00A01"].map((bad) => ["MathAdd", "1", bad, ""]),
    ["LogicalIsNumeric", "NaN", true],
    ["IsNumeric", "nan", false],
  );

  gives(
    "write numbers to 15 digits, with .NET's exponents",
    ["MathAdd", "0.1", "0.2", "0.3"],
    ["MathDivide", "2", "3", "0.666666666666667"],
    ["MathMultiply", "999999999999999", "1", "999999999999999"],
    ["MathMultiply", "1e14", "10", "1E+15"],
    ["MathAbs", "-1234567890123456789", "1.23456789012346E+18"],
    ["MathDivide", "1", "10000", "0.0001"],
    ["MathDivide", "-1.5", "100000", "-1.5E-05"],
    ["MathMultiply", "-1", "0", "0"],
    ["MathMultiply", "1e200", "1e200", "Infinity"],
  );

  gives(
    "round a half to the even neighbour",
    ["MathRound", "2.5", "2"],
    ["MathRound", "3.5", "4"],
    ["MathRound", "-2.5", "-2"],
    ["MathRound", "-0.4", "0"],
    ["MathRound", "0.125", "2", "0.12"],
    ["MathRound", "1.005", "2", "1"],
    ["MathRound", "1.5", "16", ""],
    ["MathRound", "15", "-1", ""],
  );

  gives(
    "calculate, and give empty text where there is no result",
    ["MathSubtract", "10", "1", "2", "7"],
    ["MathDivide", "1", "0", ""],
    ["MathMod", "-7", "3", "-1"],
    ["MathMod", "7", "0", ""],
    ["MathInt", "-1.2", "-2"],
    ["MathInt", "3000000000", ""],
    ["MathMax", "9", "10", "-1", "10"],
    ["MathMin", "9", "10", "-1", "-1"],
    ["MathMax", "9", "x", ""],
    ["MathSqrt", "2", "1.4142135623731"],
    ["MathSqrt", "-1", ""],
    ["SciSin", "1", "0.841470984807897"],
    ["SciCos", "1", "0.54030230586814"],
    ["SciTan", "1", "1.5574077246549"],
    ["SciArcTan", "1", "0.785398163397448"],
    ["SciExp", "1", "2.71828182845905"],
    ["SciExp10", "-3", "0.001"],
    ["SciPow", "2", "10", "1024"],
    ["SciLog", "10", "2.30258509299405"],
    ["SciLog10", "1000", "3"],
    ["SciLogn", "125", "5", "3"],
    ["SciLog", "0", ""],
  );

  gives(
    "compare as numbers if both sides are numbers, and otherwise by code units",
    ["LogicalEq", "1,000", "1e3", true],
    ["LogicalEq", "a", "A", false],
    ["LogicalEq", "", "0", false],
    ["LogicalNe", "007", "7", false],
    ["LogicalGt", "10", "9", true],
    ["LogicalGt", "10", "9x", false],
    ["LogicalLt", "Z", "a", true],
    ["LogicalLt", "ä", "z", false],
    ["LogicalGte", "2.0", "2", true],
    ["LogicalLte", "3", "2", false],
  );

  gives(
    "take the word true and positive numbers for true",
    ["LogicalAnd", " TRUE ", "0.1", true],
    ["LogicalAnd", "true", "-1", false],
    ["LogicalOr", "yes", "0", "", false],
    ["LogicalOr", "false", "1", true],
    ["LogicalNot", "false", true],
    ["ValToBool", "2", true],
    ["LogicalExistence", "false", false],
    ["LogicalIsString", " ", true],
    ["LogicalIsString", "", false],
  );

  gives(
    "cut text by positions that start at one",
    ["StringConcat", "a", "", "1", "a1"],
    ["StringLeft", "abcde", "2.9", "ab"],
    ["StringLeft", "abcde", "-1", ""],
    ["StringRight", "abcde", "2", "de"],
    ["StringRight", "abcde", "9", "abcde"],
    ["StringRight", "abcde", "0", ""],
    ["StringSubstring", "abcde", "2", "4", "bcd"],
    ["StringSubstring", "abcde", "4", "99", "de"],
    ["StringSubstring", "abcde", "0", "2", ""],
    ["StringSubstring", "abcde", "2", "-1", ""],
    ["StringFind", "abcabc", "c", 3],
    ["StringFind", "abc", "", 0],
    ["StringSize", "a📦", 3],
  );

  gives(
    "trim and change case as .NET does, and not as JavaScript does",
    ["StringUpperCase", "Straße 5 µm é", "STRAßE 5 µM É"],
    ["StringLowerCase", "İSTANBUL ΟΔΟΣ", "İstanbul οδοσ"],
    ["StringTrimLeft", "\u0085\u00A0\t a ", "a "],
    ["StringTrimRight", " a\uFEFF\u3000\n", " a\uFEFF"],
  );

  gives(
    "convert characters and bases",
    ["ConvertAsc", "Az", "65"],
    ["ConvertChr", "13", "\r"],
    ["ConvertChr", "200", ""],
    ["ConvertHex", "255.9", "FF"],
    ["ConvertHex", "-1", "FFFFFFFF"],
    ["ConvertOct", "64", "100"],
  );

  gives(
    "read dates with the month first, and add whole days",
    ["DateAddDays", "2024-02-28", "1.9", "2024-02-29"],
    ["DateAddDays", "2024-01-01T23:59:59.1234567", "-1", "2023-12-31"],
    ["DateAddDays", "03/04/2024 1:30 PM", "0", "2024-03-04"],
    ["DateAddDays", "Mon, 4 March 2024", "0", "2024-03-04"],
    ["DateAddDays", "4-Mar-99", "0", "1999-03-04"],
    ["DateAddDays", "2024-03-04", "x", ""],
    ...["", "20240304", "31.12.2024", "2023-02-29", "2024-03-04T24:00:00", "Tue, 4 March 2024", "soon"].map((bad) => [
      "LogicalIsDate",
      bad,
      false,
    ]),
    ["IsDate", "13:45", true],
  );

  it("give dates in local time, without an offset", () =>
    inTimeZone("Asia/Tokyo", () => {
      assert.equal(call("DateAddDays", "2024-03-04T20:00:00Z", "0"), "2024-03-05");
      assert.equal(call("DateAddDays", "2024-03-04T01:00:00+12:00", "0"), "2024-03-03");
      const before = Math.floor(Date.now() / 1000) * 1000;
      const shown = Date.parse(`${call("DateCurrentDateTime")}+09:00`);
      assert.ok(before <= shown && shown <= Date.now());
      assert.match(`${call("DateCurrentDate")} ${call("DateCurrentTime")}`, /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/);
    }));

  it("accumulate for each kind and index apart, until that is started again", () => {
    const accumulators = new Map();
    const run = (name, ...args) => STANDARD.get(name).run(args, accumulators);
    const results = { Sum: "1001.5", Min: "-1", Max: "1000", Avg: "250.375", Concat: "2.5x1,000-1" };
    for (const [kind, result] of Object.entries(results)) {
      for (const index of ["0", "1"]) run(`InitCumulative${kind}`, index);
      for (const value of ["2.5", "x", "1,000", "-1"]) run(`AddToCumulative${kind}`, "0", value, "1000");
      assert.deepEqual([run(`GetCumulative${kind}`, "0"), run(`GetCumulative${kind}`, "1")], [result, ""], kind);
    }
    run("InitCumulativeSum", "0");
    assert.deepEqual([run("GetCumulativeSum", "0"), run("GetCumulativeMax", "0")], ["", "1000"]);
  });
});

describe("telling a standard function from a map's own", () => {
  const parse = (script) => declarationsIn(script, "C#");
  const namesOf = (script, table) => [...standardAmong(parse(script), table)].map(({ name }) => name);

  // This script stands in for the mapper's, and its fingerprints for those that the package has.
  const SCRIPT = `
    public string Twice(string text) { return Tidy(text) + Tidy(text); }
    public string Tidy(string text) { string tidy = text.Trim(); return tidy; }
    int total = 0;
    public int Add(int amount) { return total += amount; }
    public int Total() { return total; }`;
  const table = new Map(parse(SCRIPT).map((declaration) => [declaration.name, [fingerprintOf(declaration)]]));
  const ALL = ["Twice", "Tidy", "total", "Add", "Total"];

  it("looks past layout, comments and the names of variables", () => {
    const edited = SCRIPT.replaceAll("text", "input").replaceAll("{", "\n{ // a } here\n /* and ; */");
    assert.deepEqual(namesOf(`#region All\n${edited}\n#endregion`, table), ALL);
  });

  it("counts a function as changed when its helper is", () => {
    assert.deepEqual(namesOf(SCRIPT.replace("Trim()", "TrimEnd()"), table), ["total", "Add", "Total"]);
  });

  it("counts all that share a field as changed when one is, or when the map's own code uses the field", () => {
    for (const edited of [
      SCRIPT.replace("+=", "-="),
      SCRIPT.replace("= 0", "= 1"),
      `${SCRIPT} void Z() { total = 0; }`,
    ])
      assert.deepEqual(namesOf(edited, table), ["Twice", "Tidy"]);
  });

  it("knows a function for any number of inputs, if it treats all alike", () => {
    const concat = (inputs, body) =>
      `public string StringConcat(string ${[...inputs].join(", string ")}) { return ${body}; }`;
    for (const inputs of ["a", "ab", "abcdefghijkl"])
      assert.deepEqual(namesOf(concat(inputs, [...inputs].join(" + "))), ["StringConcat"]);
    for (const body of ["a + c + b", "b + a + c", 'a + b + " " + c', 'a + "-" + b + "-" + c', "a + b", "a + b + c + c"])
      assert.deepEqual(namesOf(concat("abc", body)), [], body);
  });

  it("knows a function without a fingerprint by its one calculation", () => {
    const mod = (result) => `public string MathMod(string top, string bottom) {
      double x = 0; double y = 0;
      if (IsNumeric(top, ref x) && IsNumeric(bottom, ref y) && y != 0) return ${result};
      return ""; }`;
    const invariant = ".ToString(System.Globalization.CultureInfo.InvariantCulture)";
    assert.deepEqual(namesOf(mod(`(x % y)${invariant}`)), ["MathMod"]);
    for (const changed of [`(y % x)${invariant}`, `(x % y + 1)${invariant}`, '(x % y).ToString("00")', '"0"'])
      assert.deepEqual(namesOf(mod(changed)), [], changed);
    for (const test of ["y > 0", "y != 1", "x >= 0 && y != 0"])
      assert.deepEqual(namesOf(mod(`(x % y)${invariant}`).replace("y != 0", test)), [], test);
    assert.deepEqual(namesOf("public int MathMod(int a, int b) { return a % b; }"), []);
  });
});
