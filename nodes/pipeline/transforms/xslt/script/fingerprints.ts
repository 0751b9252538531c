// How the code that BizTalk's mapper writes is known. That code is Microsoft's, so only hashes of it are kept here.

/**
 * What `fingerprintOf` gives for each function and field, with one hash for each overload or variant. They are taken from
 * published maps; those for LogicalLt, the minimums and ConvertOct follow their siblings'.
 */
export const FINGERPRINTS: ReadonlyMap<string, string[]> = new Map(
  Object.entries({
    AddToCumulativeAvg: ["2e513bf8bd15e682"],
    AddToCumulativeConcat: ["a6724159431ea7a1"],
    AddToCumulativeMax: ["241f40a95448a68c"],
    AddToCumulativeMin: ["a287afff50afd0da"],
    AddToCumulativeSum: ["22528846204ebddd"],
    ConvertChr: ["00e8c347a6af22a9"],
    ConvertHex: ["67907f2fdc372eb1"],
    ConvertOct: ["4b5b2bb5d90a4ee9", "92a091a6534505af"],
    DateAddDays: ["b483c2a382337409"],
    DateCurrentDate: ["60922efdc801f2a4"],
    DateCurrentDateTime: ["d8dac85cfce0ac2e"],
    DateCurrentTime: ["b608ef9224fc4e7e"],
    GetCumulativeAvg: ["c8358ded967f1e15"],
    GetCumulativeConcat: ["53ca5fc7c19c2b18"],
    GetCumulativeMax: ["9186fd4b8865b82c"],
    GetCumulativeMin: ["e46088db91dd9f02"],
    GetCumulativeSum: ["242c2dc828280e77"],
    InitCumulativeAvg: ["bf96df70ffb572b6"],
    InitCumulativeConcat: ["e1163ecbe4204746"],
    InitCumulativeMax: ["71b993c0db163a71"],
    InitCumulativeMin: ["72bcb27570616161"],
    InitCumulativeSum: ["0201c8050f446d38"],
    IsDate: ["83afb693c28ef8a9"],
    IsNumeric: ["a85d056d5e9e7011", "4a36a43b668f4334"],
    LogicalAnd: ["6fe40074423dc004", "55bfe0b313885a61"],
    LogicalEq: ["68ef3f1ce18a78b7"],
    LogicalExistence: ["297e3702c83aa6a0"],
    LogicalGt: ["4136d70bdc8717b9"],
    LogicalGte: ["cf4c6187a903cbc3"],
    LogicalIsDate: ["9c56b1aecc8a52cc"],
    LogicalIsNumeric: ["3c61dd3c5fb2d7cb"],
    LogicalIsString: ["75c7568ec5d5233a"],
    LogicalLt: ["2e36b3c98596830d"],
    LogicalLte: ["54bcfc3447335c71"],
    LogicalNe: ["8c860b3b96595226"],
    LogicalNot: ["50dc31f13c327ae2"],
    LogicalOr: ["df3313203569dfcb", "8f9addf125b9da6a"],
    MathAbs: ["b534d02e5ee1b148"],
    MathAdd: ["27e73378c2b1b757", "20795f238500ff7d"],
    MathDivide: ["5f2356e4b3d56e81"],
    MathInt: ["63de4ba4a32ef302"],
    MathMax: ["979da6a525fc920a", "201747b391e6fe27"],
    MathMin: ["e728be34930cc9fa", "5f760b3d315b1d19", "75c3c71f624558ed"],
    MathMultiply: ["da133e37fe33755e", "c4958c930b96210e"],
    MathRound: ["e392f9310b0deb3d", "c27f74d866e951a5"],
    MathSubtract: ["52df03fbd76120cb", "add6dd1439c1960f"],
    StringConcat: ["f51636e692661e7f", "7d158b90241a3dde"],
    StringFind: ["fe6c1c96ecbaab18"],
    StringLeft: ["576a015c459c2853"],
    StringLowerCase: ["1e2a8e50a6a9c9a4"],
    StringRight: ["d5b0364746583d03"],
    StringSize: ["6e9759b5f4af4f79"],
    StringSubstring: ["5e22c6fda637b73c"],
    StringTrimLeft: ["033dec487420a8f3"],
    StringTrimRight: ["bce3550702f40525"],
    StringUpperCase: ["6e33929212288fec"],
    ValToBool: ["ab837c1cb9f6032e"],
    myCumulativeAvgArray: ["1d69dd0404609455"],
    myCumulativeAvgCountArray: ["589bb213290bc51e"],
    myCumulativeConcatArray: ["e83bb7e7e9aadc68"],
    myCumulativeMaxArray: ["a1c49c6688c74bbe"],
    myCumulativeMinArray: ["b800cb186dabb624"],
    myCumulativeSumArray: ["d42765f9666d73a1"],
  }),
);

/** The tests that keep an input within a function's domain, either way round. Any other test is the map's own. */
const NOT_ZERO = "b [!=]= 0 ";
const NOT_NEGATIVE = "a (?:>=|<) 0 ";
const POSITIVE = "a (?:>|<=) 0 ";
const IS_BASE = "b (?:>|<=) 0 |b [!=]= 1 ";
const outline = (calculation: string): RegExp => new RegExp(`^(?:${calculation})$`);

/**
 * No published map was found with these functions, so there is no hash of them. Each is known by `outlineOf`: it does this one
 * calculation on its inputs, and has no other operation or constant.
 */
export const OUTLINES: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    MathMod: outline(`(?:${NOT_ZERO})?a % b`),
    MathSqrt: outline(`(?:${NOT_NEGATIVE})?Sqrt a`),
    ConvertAsc: outline(
      "(?:a [!=]= (?:null )?|a Length (?:>|[!=]=) 0 |IsNullOrEmpty a )*(?:char |int |ToInt32 )*a \\[ 0 \\](?: int| ToInt32)*",
    ),
    SciSin: outline("Sin a"),
    SciCos: outline("Cos a"),
    SciTan: outline("Tan a"),
    SciArcTan: outline("Atan a"),
    SciExp: outline("Exp a"),
    SciExp10: outline("Pow 10(?: 0)? a"),
    SciPow: outline("Pow a b"),
    SciLog: outline(`(?:${POSITIVE})?Log a`),
    SciLog10: outline(`(?:${POSITIVE})?Log10 a`),
    SciLogn: outline(`(?:${POSITIVE}|${IS_BASE})*Log a (?:/ Log )?b`),
  }),
);
