// A backlog lives on disk: it costs neither speed, memory nor time at start-up.
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { ask, CONCURRENCY, produce, twoHops, withBus } = require("./bus.js");
const { mebibytes, median, report, reportRatio, usageOf } = require("./measure.js");

const [SMALL, LARGE] = [10_000, 1_000_000];

async function fill(red, messages) {
  await red.api("ports/in/pause", {});
  await ask(red, "store", messages, CONCURRENCY);
}

async function drainRate(red, messages) {
  const all = (await ask(red, "arrivals")) + messages;
  const began = performance.now();
  await Promise.all([red.api("ports/in/start", {}), ask(red, "arrivalsReach", all)]);
  return (messages * 1000) / (performance.now() - began);
}

const backlog = () =>
  withBus(twoHops(), async (red) => {
    await produce(red, 30_000);
    const small = [];
    while (small.length < 5) small.push(await fill(red, SMALL).then(() => drainRate(red, SMALL)));

    // The extra messages are for what is delivered around the kill.
    await fill(red, LARGE + 50_000);
    await red.api("ports/in/start", {});
    await red.kill();
    await red.start();
    const first = await ask(red, "firstArrivalAfter");
    report("First delivery after a start with 1,000,000", `${Math.round(first)} ms`, "within 2 s", first <= 2000);

    reportRatio("Draining 1,000,000, against 10,000", [await drainRate(red, LARGE), median(small)], 0.8);
    const { peakResident } = usageOf(red.child);
    report("Most memory while draining", mebibytes(peakResident), "under 300 MB", peakResident < 300e6);
  });

const steady = () =>
  withBus(twoHops({ path: "steady.sqlite", retention: 2 }), async (red) => {
    const samples = [];
    const onDisk = () => ["", "-wal"].reduce((sum, end) => sum + fs.statSync(red.path(`steady.sqlite${end}`)).size, 0);
    // 5,000 messages a second, for a minute.
    while (samples.length < 300) {
      await Promise.all([produce(red, 1000), sleep(200)]);
      samples.push({ Memory: usageOf(red.child).resident, Files: onDisk() });
    }
    for (const what of ["Memory", "Files"]) {
      const [middle, last] = [100, 200].map((from) =>
        Math.max(...samples.slice(from, from + 100).map((sample) => sample[what])),
      );
      report(
        `${what} under steady load, 2nd and 3rd third`,
        `${mebibytes(middle)}, ${mebibytes(last)}`,
        "within 5%",
        last <= middle * 1.05,
      );
    }
  });

module.exports = { backlog, steady };
