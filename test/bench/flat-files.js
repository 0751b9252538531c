// Measures flat files beside a CSV of the same size and values: node test/bench/flat-files.js [part of a case's name]
// Each reading runs in a process of its own, so that its peak memory is its own.
const { execFileSync } = require("node:child_process");
const { by, field, record, schemaOf, LINES, MANY, POSITIONAL } = require("../pipeline/flatfile-schemas.js");
const { closeAll, open, transform } = require("../pipeline/support.js");
const { mebibytes, report } = require("./measure.js");

const RECORDS = 520_000;

const COLUMNS = [
  ["id", "1", 6, "xs:int"],
  ["sku", "A-1000", 8],
  ["name", "Hex bolt, zinc plated, M8", 25],
  ["total", "0.35", 6, "xs:decimal"],
  ["day", "2024-01-31", 10, "xs:date"],
  ["place", "Loading bay 4", 13],
  ["note", "Pallets of forty boxes each", 27],
];
const CSV_LINE = `${COLUMNS.map(([, value]) => (value.includes(",") ? `"${value}"` : value)).join(",")}\n`;

function flatFile(structure, annotationsOf) {
  const fields = COLUMNS.map(([name, , length, type = "xs:string"]) => field(name, { type, ...annotationsOf(length) }));
  const root = record("Lines", LINES, record("Line", { ...structure, ...MANY }, ...fields));
  return { format: "flatfile", schemas: [schemaOf(root, { targetNamespace: "urn:stock", codepage: 1252 })] };
}

const FILES = {
  CSV: {
    settings: () => ({ format: "csv" }),
    split: "rows",
    line: CSV_LINE,
    head: `${COLUMNS.map(([name]) => name)}\n`,
  },
  delimited: {
    settings: () => flatFile(by(","), () => ({ wrap_char_type: "char", wrap_char: '"' })),
    split: "/*/Line",
    line: CSV_LINE,
  },
  "fixed-width": {
    settings: () => flatFile(POSITIONAL, (length) => ({ pos_length: length })),
    split: "/*/Line",
    line: `${COLUMNS.map(([, value, length]) => value.padEnd(length)).join("")}\n`,
  },
};

const bytesOf = ({ head = "", line }, count) =>
  Buffer.concat([Buffer.from(head), ...Array(count / 100).fill(Buffer.from(line.repeat(100)))]);

async function timed(work) {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { time: performance.now() - start, cpu: (user + system) / 1000, peak: process.resourceUsage().maxRSS * 1024 };
}

async function split(pipeline, payload, count) {
  let parts = 0;
  for await (const chunk of pipeline.split({ payload })) parts += chunk.length;
  if (parts !== count) throw new Error(`${parts} of ${count} records came out.`);
}

const WAYS = {
  async whole(file) {
    const [pipeline, payload] = [await open(file.settings()), bytesOf(file, RECORDS)];
    return timed(() => pipeline.read({ payload }));
  },
  async split(file) {
    const [pipeline, payload] = [await open({ ...file.settings(), split: file.split }), bytesOf(file, RECORDS)];
    return timed(() => split(pipeline, payload, RECORDS));
  },
  async scaling(file) {
    const pipeline = await open({ ...file.settings(), split: file.split });
    const times = [];
    for (const count of [40_000, 40_000, 400_000]) {
      const payload = bytesOf(file, count);
      times.push((await timed(() => split(pipeline, payload, count))).time);
    }
    return times.slice(1);
  },
  async writing(file) {
    const settings = file.settings();
    const { payload } = await (await open(settings)).read({ payload: bytesOf(file, 100_000) });
    const { apply } = await transform({ kind: "xml-to-flatfile", file: settings.schemas[0] });
    return timed(() => apply({ payload }));
  },
};

const inOwnProcess = (way, name) => JSON.parse(execFileSync(process.execPath, [__filename, way, name]));
const ms = (time) => `${Math.round(time)} ms`;

function reportAgainst(measure, ours, theirs, spelled, most) {
  const ratio = ours / theirs;
  const result = `${ratio.toFixed(1)} times (${spelled(ours)} against ${spelled(theirs)})`;
  report(measure, result, most && `at most ${most}`, ratio <= most);
}

function compare(way, names) {
  const csv = inOwnProcess(way, "CSV");
  for (const name of names) {
    const flat = inOwnProcess(way, name);
    reportAgainst(`50 MB ${name}, ${way}: time against CSV`, flat.time, csv.time, ms, 2);
    reportAgainst("  its CPU time", flat.cpu, csv.cpu, ms);
    reportAgainst("  its peak memory", flat.peak, csv.peak, mebibytes, 2);
  }
}

const CASES = {
  whole: (names) => compare("whole", names),
  split: (names) => compare("split", names),
  scaling(names) {
    for (const name of names) {
      const [small, large] = inOwnProcess("scaling", name);
      reportAgainst(`400,000 ${name} records against 40,000`, large, small, ms, 12);
    }
  },
  writing(names) {
    for (const name of names) report(`Writing 100,000 ${name} records`, ms(inOwnProcess("writing", name).time));
  },
};

const [chosen = "", file] = process.argv.slice(2);
if (file) {
  WAYS[chosen](FILES[file])
    .then((result) => console.log(JSON.stringify(result)))
    .finally(closeAll);
} else {
  for (const [name, run] of Object.entries(CASES)) if (name.includes(chosen)) run(["delimited", "fixed-width"]);
}
