// Dialogs between two brokers, each in its own process: their rate beside one broker's, and their window on a slow link.
const d = require("../dialogs/support.js");
const f = require("../support/flows.js");
const { startProxy } = require("../support/proxy.js");
const { freePort } = require("../support/scratch.js");
const { upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { ask, CONCURRENCY, produce, startBus } = require("./bus.js");
const { median } = require("./measure.js");

const MESSAGES = 20_000;
const DIALOGS = 256;
const DELAY_MS = 50;
const DELAYED_MESSAGES = 5000;

const credentials = { broker: { secret: d.SECRET } };

/** Gives each message one of the dialogs that have been begun, in turn. */
const DEAL = `const dialogs = context.get("dialogs") ?? { all: [], turn: 0 };
  context.set("dialogs", dialogs);
  if (msg.esb) return void dialogs.all.push(msg.esb.dialog);
  msg.esb = { dialog: dialogs.all[dialogs.turn++ % dialogs.all.length] };
  return msg;`;

const plantFlows = (port) => [
  f.broker(),
  d.table("outgoing", [{ service: "B", address: `tcp://127.0.0.1:${port}/` }]),
  d.servicePort("A", {}),
  d.dialog("begin", "begin", { fromService: "A", toService: "B" }, "begun"),
  f.probe("begun", "deal"),
  f.node("producers", "producers", { countAt: "stored" }, "deal"),
  f.func("deal", DEAL, "send"),
  d.dialog("send", "send", {}, "stored"),
  f.node("change", "stored", { rules: [{ t: "set", p: "statusCode", pt: "msg", to: "202", tot: "num" }] }, "producers"),
];

const officeFlows = (port) => [
  f.broker({ listen: true, host: "127.0.0.1", port }),
  f.node("producers", "counter", { countAt: "ack" }, []),
  d.servicePort("B", { concurrency: DIALOGS }, "ack"),
  f.acknowledge(),
];

async function startPlant(port, dialogs) {
  const plant = await startBus(plantFlows(port), { credentials });
  plant.send("begin", ...upTo(dialogs).map(() => ({})));
  await plant.seen("begun", dialogs);
  return plant;
}

/** Messages a second, from the first send at the plant to the last arrival at the office's acknowledge node. */
async function across(plant, office, messages) {
  const arrivals = (await ask(office, "arrivals")) + messages;
  const began = performance.now();
  await Promise.all([ask(office, "arrivalsReach", arrivals), ask(plant, "store", messages, CONCURRENCY)]);
  return (messages * 1000) / (performance.now() - began);
}

async function compareRates(office, port) {
  const [alone, plant] = await Promise.all([startBus(), startPlant(port, DIALOGS)]);
  await produce(alone, MESSAGES / 4);
  await across(plant, office, MESSAGES / 4);
  const [one, two] = [[], []];
  for (let round = 0; round < 3; round++) {
    one.push(await produce(alone, MESSAGES));
    two.push(await across(plant, office, MESSAGES));
  }
  await Promise.all([alone.stop(), plant.stop()]);
  console.log(`one broker   ${Math.round(median(one))} messages/s`);
  console.log(`two brokers  ${Math.round(median(two))} messages/s on ${DIALOGS} dialogs`);
  console.log(`ratio        ${(median(two) / median(one)).toFixed(2)}`);
}

async function measureWindow(office, port) {
  const proxy = await startProxy(port);
  proxy.delay(DELAY_MS);
  const plant = await startPlant(proxy.port, 1);
  await across(plant, office, 1);
  await office.api("ports/B/pause", {});
  const began = performance.now();
  await produce(plant, DELAYED_MESSAGES);
  await until(async () => (await office.counts("B")).queued === DELAYED_MESSAGES, "the far broker", 600_000);
  const roundTrips = (performance.now() - began) / (2 * DELAY_MS);
  await plant.stop();
  await proxy.close();
  console.log(
    `${DELAY_MS} ms each way: ${Math.round(DELAYED_MESSAGES / roundTrips)} of one dialog's messages stored for each round trip`,
  );
}

async function main() {
  const port = await freePort();
  const office = await startBus(officeFlows(port), { credentials });
  await compareRates(office, port);
  await measureWindow(office, port);
  await office.stop();
}

main();
