// Resident memory and time under a capped heap: many ports with large messages, and documents that must be refused.
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { MIB, heapOf, startCountingServer, fill, startAll } = require("../support/large-messages.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { mebibytes, report, usageOf } = require("./measure.js");

const PATIENCE_MS = 10 * 60_000;
const NAMES = Array.from({ length: 16 }, (_, n) => `p${n}`);
const SIZES = Array(4).fill(10e6);

/** Times `work` until `isDone`, and reports the process's peak of memory since it started. */
async function measure(what, red, work, isDone) {
  const began = performance.now();
  await work();
  await until(() => !red.alive || isDone(), what, PATIENCE_MS);
  if (!red.alive) return report(what, "the process died", "under 1 GB", false);
  const seconds = (performance.now() - began) / 1000;
  const { peakResident } = usageOf(red.child);
  report(what, `${mebibytes(peakResident)}, ${seconds.toFixed(1)} s`, "under 1 GB", peakResident < 1e9);
  await red.stop();
}

async function backlog(heap) {
  const server = await startCountingServer();
  const red = await NodeRed.start({
    flows: [f.broker(), ...NAMES.flatMap((name) => server.port(name))],
    env: heapOf(heap),
  });
  await fill(red, NAMES, SIZES);
  await red.stop();
  await red.start();
  const what = `16 ports, 4 x 10 MB each, heap ${heap}`;
  await measure(
    what,
    red,
    () => startAll(red, NAMES),
    () => server.received.length === 64,
  );
  server.close();
}

async function folders(heap) {
  const server = await startCountingServer();
  const text = `<a>${"x".repeat(SIZES[0])}</a>`;
  const flows = NAMES.flatMap((name) => {
    const folder = scratchFolder();
    for (const index of SIZES.keys()) fs.writeFileSync(path.join(folder, `${index}.xml`), text);
    return [
      f.receivePort(`${name}.in`, { source: "folder", folder, settle: 0, format: "xml" }, name),
      ...server.port(name),
    ];
  });
  const red = new NodeRed({ flows: [f.broker(), ...flows], env: heapOf(heap) });
  await measure(
    `The same as XML from 16 folders, heap ${heap}`,
    red,
    () => red.start(),
    () => server.received.length === 64,
  );
  server.close();
}

async function refusal(what, format, text) {
  const red = await NodeRed.start({
    flows: [f.broker(), f.receivePort("in", { format }, "out"), ...f.sink("out")],
    env: heapOf(512),
  });
  const send = () => red.send("in", { payload: Buffer.from(text) });
  await measure(what, red, send, async () => (await red.counts("in")).suspended === 1);
}

async function smallHeap() {
  for (const heap of [512, 256]) {
    await backlog(heap);
    await folders(heap);
  }
  await refusal("Refusing 38 MiB of [1.5,2], heap 512", "json", `[${"[1.5,2],".repeat((38 * MIB) / 8)}1]`);
  await refusal("Refusing a 100 KB column name, heap 512", "csv", `${"n".repeat(100_000)}\n${"1\n".repeat(30_000)}`);
}

module.exports = { smallHeap };
