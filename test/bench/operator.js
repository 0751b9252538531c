// The admin API over a full store: how long each list, search and count takes, and what a large resume does to
// another port. Usage: node test/bench/operator.js [messages]
const { randomBytes } = require("node:crypto");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { Catalogue } = require("../../dist/engine/broker/catalogue.js");
const { failureOf } = require("../../dist/model/failure.js");
const { insertOf } = require("../../dist/engine/message/new-message.js");
const { newId } = require("../../dist/engine/message/ids.js");
const { systemClock } = require("../../dist/model/clock.js");
const { encode } = require("../../dist/store/codec.js");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { Store } = require("../../dist/store/store.js");
const f = require("../support/flows.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");

const MESSAGES = Number(process.argv[2] ?? 1_000_000);
const ROUNDS = 11;
const QUEUES = [
  { id: 1, kind: "receive", name: "orders", nodeId: "orders", paused: false },
  { id: 2, kind: "send", name: "erp", nodeId: "erp", paused: false },
  { id: 3, kind: "send", name: "archive", nodeId: "archive", paused: true },
];

/** Each order is two messages. Of all messages a tenth are suspended at "erp", and a tenth wait at "archive". */
function order(number, body) {
  const meta = { hops: 1, properties: { ReceivePortName: "orders", Order: `order-${number}`, Country: "DE" } };
  const id = newId();
  const state = ["suspended", "queued", "done", "done", "done"][number % 5];
  const delivery = insertOf(state === "queued" ? 3 : 2, { id: newId(), trace: id, parent: id, meta, body }, state);
  if (state === "suspended") delivery.failure = failureOf({ reason: "transport", description: "HTTP 400." }, "erp", 1);
  const received = { ...meta, promoted: { Channel: "web" } };
  return [insertOf(1, { id, trace: id, meta: received, body }, "done"), delivery];
}

/** Gives the id of a message in the middle, and when that was stored. */
async function fill(file) {
  const consumer = { demand() {}, supply() {}, signal() {}, changed() {} };
  const store = new Store(() => sqliteDriver(file), consumer, systemClock);
  await new Catalogue(store).update(() => QUEUES);
  const body = encode({ payload: randomBytes(512).toString("hex") });
  let middle;
  for (let first = 0; first < MESSAGES / 2; first += 2000) {
    const operations = Array.from({ length: Math.min(2000, MESSAGES / 2 - first) }, (_, at) =>
      order(first + at, body),
    ).flat();
    const refusal = await store.commit({ operations });
    if (refusal) throw new Error(JSON.stringify(refusal));
    if (first >= MESSAGES / 4) middle ??= { id: operations[0].id, time: Date.now() };
  }
  await store.close();
  return middle;
}

async function timed(work) {
  const began = performance.now();
  const result = await work();
  return { result, ms: performance.now() - began };
}

const sorted = (values) => values.toSorted((a, b) => a - b);
const cell = (value) => value.toFixed(1).padStart(9);

async function timeCalls(red, { id, time }) {
  const calls = {
    ports: "ports",
    overview: "overview",
    failures: "failures",
    metrics: "metrics",
    "newest messages": "messages",
    "page in the middle": `messages?after=${MESSAGES / 2}`,
    "by port and state": "messages?port=erp&state=suspended",
    "by reason": "messages?reason=transport",
    "by a reason that none has": "messages?reason=poison",
    "by time": `messages?from=${time - 1000}&to=${time}`,
    "by id": `messages?q=${id}`,
    "by the oldest order's number": "messages?q=order-0",
    "by a value that all have": "messages?q=de",
    "by that value, port and state": "messages?q=de&port=archive&state=queued",
    "by a value of another port's": "messages?q=web&port=erp",
    "by a value that none has": "messages?q=nowhere",
    "one message": `messages/${id}`,
    "its trace": `messages/${id}/trace`,
  };
  console.log(`${"milliseconds".padEnd(32)}   median  slowest    found`);
  for (const [name, call] of Object.entries(calls)) {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push(await timed(() => red.api(call)));
    const times = sorted(rounds.map(({ ms }) => ms));
    const found = String(rounds[0].result.messages?.length ?? "");
    console.log(`${name.padEnd(32)}${cell(times[ROUNDS >> 1])}${cell(times.at(-1))}${found.padStart(9)}`);
  }
}

/** Sends one message after another through two other ports until `work` ends, and gives how long each took. */
async function deliveriesDuring(red, work) {
  let over = false;
  const working = work.finally(() => (over = true));
  const times = [];
  while (!over) {
    const { result, ms } = await timed(() => red.post("/live", {}));
    if (result.status !== 200) throw new Error(`A live message got ${result.status}`);
    times.push(ms);
  }
  await working;
  const all = sorted(times);
  return `${all.length} delivered, median ${all[all.length >> 1].toFixed(1)} ms, slowest ${all.at(-1).toFixed(1)} ms`;
}

async function main() {
  const file = path.join(scratchFolder(), "full.sqlite");
  const { result: middle, ms } = await timed(() => fill(file));
  console.log(`${MESSAGES} messages of 1 KiB stored in ${(ms / 1000).toFixed(0)} s\n`);
  const red = await NodeRed.start({
    flows: [
      f.broker({ path: file, retentionSize: 100_000 }),
      f.receivePort("orders", {}, ["erp", "archive"]),
      f.sendPort("erp", { concurrency: 64 }, "ack"),
      f.sendPort("archive", {}, "ack"),
      ...f.httpPort("live", { receipt: "reply" }, "other"),
      f.sendPort("other", {}, "ack"),
      f.acknowledge(),
    ],
  });
  await red.api("ports");
  await timeCalls(red, middle);

  console.log(`\nanother port, at rest: ${await deliveriesDuring(red, sleep(3000))}`);
  const resuming = timed(() => red.api("messages/resume", { where: { port: "erp" } }));
  console.log(`during the resume:     ${await deliveriesDuring(red, resuming)}`);
  const { result, ms: took } = await resuming;
  console.log(`resumed ${result.count} in ${(took / 1000).toFixed(1)} s`);
  await red.stop();
}

main();
