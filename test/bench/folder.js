// A folder in which files have piled up while the port was away.
const fs = require("node:fs");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { ask, withBus } = require("./bus.js");
const { perSecond, report } = require("./measure.js");

const FILES = 50_000;

async function fullFolder() {
  const folder = scratchFolder();
  for (let n = 0; n < FILES; n++) fs.writeFileSync(path.join(folder, `${n}.txt`), String(n));
  // Longer than the default `settle`.
  await sleep(2500);
  const others = [
    f.broker(),
    f.node("producers", "producers", { countAt: "ack" }),
    f.sendPort("out", {}, "ack"),
    f.acknowledge(),
  ];
  await withBus(others, async (red) => {
    await red.status("out", /^ready$/);
    await ask(red, "watchStalls");
    const first = ask(red, "arrivalsReach", 1);
    const began = performance.now();
    await red.deploy([...others, f.receivePort("in", { source: "folder", folder }, "out")], "nodes");
    await first;
    const wait = performance.now() - began;
    await ask(red, "arrivalsReach", FILES);
    const rate = (FILES * 1000) / (performance.now() - began - wait);
    const stall = await ask(red, "longestStall");
    report("50,000 files, from deploy to first delivery", `${wait.toFixed(0)} ms`, "at most 2 s", wait <= 2000);
    report("The rest of them", perSecond(rate));
    report("Longest stall meanwhile", `${stall.toFixed(0)} ms`, "at most 250 ms", stall <= 250);
  });
}

module.exports = { fullFolder };
