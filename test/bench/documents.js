// Large interchanges and documents, from a folder source through a port and the store.
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { ask, withBus } = require("./bus.js");
const { mebibytes, report, usageOf } = require("./measure.js");

const PATIENCE_MS = 10 * 60_000;
const ORDER = '<order xmlns="urn:shop">\n<id>1</id>\n<total>9.50</total>\n</order>\n';
const LINE = '<line number="1"><sku>A-1000</sku><name>Hex bolt, zinc plated, M8</name><price>0.35</price></line>\n';

const fromFolder = (folder, settings, to) => [
  f.broker(),
  f.node("producers", "producers", { countAt: to }),
  f.receivePort("in", { source: "folder", folder, settle: 0, format: "xml", ...settings }, to),
];

/** Drops a file, and waits until `arrivals` messages have left the port and every message in the store is done. */
async function drop(red, folder, text, arrivals) {
  const hidden = path.join(folder, ".coming");
  fs.writeFileSync(hidden, text);
  const all = (await ask(red, "arrivals")) + arrivals;
  const countOf = async (...states) =>
    (await red.api("ports")).flatMap(({ counts }) => states.map((state) => counts[state])).reduce((a, b) => a + b);
  let arrived = false;
  void ask(red, "arrivalsReach", all).then(() => (arrived = true));

  await ask(red, "watchStalls");
  fs.renameSync(hidden, path.join(folder, "document.xml"));
  // The source scans once a second, and that wait is no part of the work.
  await until(() => fs.readdirSync(folder).length === 0, "the file to be taken", PATIENCE_MS);
  const began = performance.now();
  await until(() => arrived, "the documents to arrive", PATIENCE_MS);
  await until(async () => (await countOf("queued", "active")) === 0, "the documents to be done", PATIENCE_MS);
  const time = performance.now() - began;
  const stall = await ask(red, "longestStall");
  if ((await countOf("retrying", "suspended", "failed")) > 0) throw new Error(`A document failed:\n${red.log}`);
  return { time, stall };
}

const reportStall = (stall) =>
  report("Longest stall meanwhile", `${stall.toFixed(0)} ms`, "at most 250 ms", stall <= 250);

async function interchange() {
  const folder = scratchFolder();
  const settings = {
    split: "/batch/*",
    schemas: [path.join(__dirname, "../fixtures/pipeline/order.xsd")],
    namespaces: [{ prefix: "s", uri: "urn:shop" }],
    promote: [{ name: "id", kind: "xpath", expression: "s:id" }],
  };
  await withBus([...fromFolder(folder, settings, "ack"), f.acknowledge()], async (red) => {
    const split = (count) => drop(red, folder, `<batch>${ORDER.repeat(count)}</batch>`, count);
    await split(10_000);
    const [small, large] = [await split(10_000), await split(100_000)];
    const ratio = large.time / small.time;
    report(
      "100,000 documents against 10,000",
      `${ratio.toFixed(1)} times (${large.time.toFixed(0)} ms against ${small.time.toFixed(0)} ms)`,
      "at most 12",
      ratio <= 12,
    );
    reportStall(Math.max(small.stall, large.stall));
  });
}

async function largeDocument() {
  const [folder, sent] = [scratchFolder(), scratchFolder()];
  const flows = [...fromFolder(folder, {}, "out"), f.sendPort("out", { transport: "file", folder: sent })];
  await withBus(flows, async (red) => {
    const text = `<lines>${LINE.repeat(Math.ceil(50e6 / LINE.length))}</lines>`;
    const { stall } = await drop(red, folder, text, 1);
    const { peakResident } = usageOf(red.child);
    const [name] = fs.readdirSync(sent);
    if (fs.readFileSync(path.join(sent, name), "utf8") !== text) throw new Error("The document came out changed.");
    report("A 50 MB document, peak memory", mebibytes(peakResident), "under 1 GB", peakResident < 1e9);
    reportStall(stall);
  });
}

module.exports = { interchange, largeDocument };
