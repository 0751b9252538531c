// What a destination that is dead or throttling costs the bus, and what the bus costs it.
const { setTimeout: sleep } = require("node:timers/promises");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { freePort } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { withBus } = require("./bus.js");
const { report, usageOf } = require("./measure.js");

const MESSAGE = { payload: "x".repeat(1024) };

/** Has a send port store the messages while it is paused, and then starts it. */
async function startWithBacklog(red, messages) {
  await red.api("ports/out/pause", {});
  for (let sent = 1000; sent <= messages; sent += 1000) {
    red.send("out", ...Array.from({ length: 1000 }, () => ({ ...MESSAGE })));
    await until(async () => (await red.counts("out")).queued === sent);
  }
  await red.api("ports/out/start", {});
}

async function outage() {
  const url = `http://127.0.0.1:${await freePort()}`;
  await withBus([f.broker(), f.sendPort("out", { transport: "http", url })], async (red) => {
    const seconds = 60;
    await startWithBacklog(red, 200_000);
    await sleep(5000);
    const before = usageOf(red.child);
    await sleep(seconds * 1000);
    const after = usageOf(red.child);
    const share = ((after.cpuSeconds - before.cpuSeconds) / seconds) * 100;
    const written = (after.written - before.written) / seconds / 2 ** 20;
    report(
      "200,000 messages behind a dead destination",
      `${share.toFixed(1)}% of a core, ${written.toFixed(2)} MiB/s written`,
      "under 5% and 0.5 MiB/s",
      share < 5 && written < 0.5,
    );
  });
}

async function throttling() {
  const [seconds, perSecond] = [30, new Map()];
  let taken = 0;
  const server = await startHttpServer(() => {
    const second = Math.floor(performance.now() / 1000);
    perSecond.set(second, (perSecond.get(second) ?? 0) + 1);
    if (perSecond.get(second) > 100) return 429;
    taken++;
    return 200;
  });
  const broker = f.broker({ retryRules: [{ name: "default", retries: 3, interval: 300 }] });
  await withBus([broker, f.sendPort("out", { transport: "http", url: server.url })], async (red) => {
    await startWithBacklog(red, 2000);
    await sleep(seconds * 1000);
    const { suspended = 0 } = await red.counts("out");
    report(
      `2,000 for a limit of 100/s, after ${seconds} s`,
      `${taken} taken in ${server.requests.length} requests, ${suspended} suspended`,
      "none suspended",
      suspended === 0,
    );
  }).finally(server.close);
}

module.exports = { outage, throttling };
