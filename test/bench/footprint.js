// What the package costs a Node-RED that is not using it at the moment.
const { fork } = require("node:child_process");
const { once } = require("node:events");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const f = require("../support/flows.js");
const { ask, produce, withBus } = require("./bus.js");
const { median, report, reportRatio, sideBySide, usageOf } = require("./measure.js");

const idlePorts = (count) => [
  f.broker(),
  f.acknowledge(),
  ...Array.from({ length: count / 2 }, (_, n) => [
    f.receivePort(`in${n}`, {}, `out${n}`),
    f.sendPort(`out${n}`, {}, "ack"),
  ]).flat(),
];

/** The ports have been used, and have gone quiet. */
async function useOnce(red) {
  red.send("in0", { payload: 1 });
  await red.messages({ state: "done" }, 2);
  await sleep(3000);
}

async function bystanders() {
  const own = [
    f.node("producers", "producers", { countAt: "change" }, "switch"),
    f.node("switch", "switch", { property: "payload", rules: [{ t: "nnull" }], outputs: 1 }, "change"),
    f.node("change", "change", { rules: [{ t: "set", p: "seen", pt: "msg", to: "true", tot: "bool" }] }, "producers"),
  ];
  await withBus([...own, ...idlePorts(100)], (beside) =>
    withBus(own, async (alone) => {
      await useOnce(beside);
      for (const red of [beside, alone]) await ask(red, "produce", 200_000, 256);
      const rates = await sideBySide(
        () => produce(beside, 100_000),
        () => produce(alone, 100_000),
        15,
      );
      reportRatio("Other flows beside idle ports", rates, 0.95);
    }),
  );
}

const idle = () =>
  withBus(idlePorts(100), async (red) => {
    const seconds = 30;
    await useOnce(red);
    const before = usageOf(red.child);
    await sleep(seconds * 1000);
    const after = usageOf(red.child);
    const [share, written] = [((after.cpuSeconds - before.cpuSeconds) / seconds) * 100, after.written - before.written];
    report(
      "Idle with 100 ports",
      `${share.toFixed(2)}% of a core, ${written} bytes written`,
      "under 1%, none",
      share < 1 && written === 0,
    );
  });

/** Each start is a new process, in which Node-RED's own loader has the package or does not. */
async function loading() {
  const starts = { with: [], without: [] };
  for (let round = 0; round < 9; round++) {
    for (const kind of Object.keys(starts)) {
      const child = fork(path.join(__dirname, "start-up.js"), [kind], { execArgv: ["--expose-gc"], silent: true });
      const [[cost]] = await Promise.all([once(child, "message"), once(child, "exit")]);
      starts[kind].push(cost);
    }
  }
  const added = (what) =>
    median(starts.with.map((cost) => cost[what])) - median(starts.without.map((cost) => cost[what]));
  const [time, megabytes] = [added("milliseconds"), added("resident") / 1e6];
  report(
    "Loading the package, unused",
    `${time.toFixed(0)} ms, ${megabytes.toFixed(1)} MB`,
    "under 100 ms and 15 MB",
    time < 100 && megabytes < 15,
  );
}

module.exports = { bystanders, idle, loading };
