// The bus on PostgreSQL: beside pg-boss, on three instances, and with a million messages stored.
// Arguments choose among: peer, instances, lists.
const { addressOf } = require("../../dist/store/postgres/address.js");
const { postgresDriver } = require("../../dist/store/postgres/driver.js");
const { failure, insert } = require("../store/operations.js");
const f = require("../support/flows.js");
const { NodeRed } = require("../support/node-red.js");
const { startPostgres } = require("../support/postgres.js");
const { until } = require("../support/wait.js");
const { produce, startBus, twoHops } = require("./bus.js");
const { startPgBoss } = require("./peers/pg-boss.js");
const { median } = require("./measure.js");

const print = (label, value) => console.log(`${label.padEnd(44)} ${value}`);
const printRate = (label, rate) => print(label, `${Math.round(rate)} messages/s`);

async function besidePgBoss(postgres) {
  const messages = 20_000;
  const red = await startBus(twoHops({ store: "postgres", connection: postgres.newStoreUrl() }));
  const boss = await startPgBoss(postgres.url);
  await produce(red, messages / 4);
  await boss.produce(messages / 10);
  const [ours, theirs] = [[], []];
  for (let round = 0; round < 3; round++) {
    ours.push(await produce(red, messages));
    theirs.push(await boss.produce(messages / 2));
  }
  await Promise.all([red.stop(), boss.stop()]);
  printRate("two hops on PostgreSQL", median(ours));
  printRate(`two hops on pg-boss ${boss.version}`, median(theirs));
  print("ratio", (median(ours) / median(theirs)).toFixed(2));
}

/** How fast `count` instances work off a backlog, each with a send port's default concurrency. */
async function slowDestinationRate(postgres, count) {
  const messages = 2500 * count;
  const connection = postgres.newStoreUrl();
  const flows = [
    f.broker({ store: "postgres", connection }),
    f.sendPort("out", {}, "wait"),
    f.func("wait", "await new Promise((resolve) => setTimeout(resolve, 20)); return msg;", "ack"),
    f.acknowledge(),
  ];
  const reds = await Promise.all(Array.from({ length: count }, () => NodeRed.start({ flows })));
  const [red] = reds;
  await until(() => red.api("ports/out/pause", {}));
  red.send("out", ...Array.from({ length: messages }, () => ({ payload: "x".repeat(1024) })));
  await until(async () => (await red.counts("out")).queued === messages);
  await red.api("ports/out/start", {});
  const reach = async (done) => {
    const counts = await until(() => red.counts("out").then((now) => now.done >= done && now), "deliveries", 300_000);
    return [counts.done, performance.now()];
  };
  const [first, began] = await reach(messages * 0.3);
  const [last, ended] = await reach(messages * 0.95);
  await Promise.all(reds.map((each) => each.stop()));
  return (last - first) / ((ended - began) / 1000);
}

async function onThreeInstances(postgres) {
  const one = await slowDestinationRate(postgres, 1);
  const three = await slowDestinationRate(postgres, 3);
  printRate("a 20 ms destination, one instance", one);
  printRate("a 20 ms destination, three instances", three);
  print("ratio", (three / one).toFixed(2));
}

function storedMessage(n) {
  const state = n % 10 === 0 ? "suspended" : n % 10 === 1 ? "queued" : n % 1000 === 2 ? "failed" : "done";
  const reason = n % 50_000 === 0 ? "timeout" : "transport";
  return insert(`m${String(n).padStart(7, "0")}`, {
    queue: 1 + (n % 7),
    state,
    failure: state === "suspended" ? failure(reason) : undefined,
    terms: ["common", `order ${n}`],
  });
}

async function withAMillion(postgres) {
  const driver = postgresDriver(addressOf(postgres.newStoreUrl()), { changed() {}, signal() {} });
  for (let first = 0; first < 1_000_000; first += 4000) {
    const operations = Array.from({ length: 4000 }, (_, index) => storedMessage(first + index));
    await driver.apply({ now: 1e6 + first, units: [{ operations }], demands: [] });
  }
  const list = (query) => () => driver.list({ queues: [1, 2, 3, 4, 5, 6, 7], limit: 100, ...query });
  const calls = {
    counts: () => driver.counts(),
    "the newest": list(),
    "the oldest waiting": list({ queues: [2], states: ["queued", "retrying"], oldestFirst: true, limit: 1 }),
    "a rare reason": list({ reason: "timeout" }),
    "an id": list({ search: "m0000017" }),
    "a trace": list({ trace: "m0000017" }),
    "a rare value": list({ search: "order 4711" }),
    "a common value": list({ search: "common" }),
    "a common value among the failed": list({ search: "common", states: ["failed"] }),
    "a common value among the suspended": list({ search: "common", states: ["suspended"], queues: [3] }),
    "a span of time": list({ from: 1.2e6, to: 1.3e6, states: ["suspended"] }),
  };
  for (const [name, call] of Object.entries(calls)) {
    const times = [];
    for (let round = 0; round < 5; round++) {
      const began = performance.now();
      await call();
      times.push(performance.now() - began);
    }
    print(`of a million: ${name}`, `${median(times).toFixed(1)} ms`);
  }
  await driver.close();
}

async function main(chosen) {
  const postgres = await startPostgres({ skip: () => process.exit(1) });
  const parts = { peer: besidePgBoss, instances: onThreeInstances, lists: withAMillion };
  for (const [name, part] of Object.entries(parts))
    if (chosen.length === 0 || chosen.includes(name)) await part(postgres);
  await postgres.stop();
}

main(process.argv.slice(2));
