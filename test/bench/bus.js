// The work that the benchmarks share: receive port, route table, send port, acknowledge, on real Node-RED.
const path = require("node:path");
const f = require("../support/flows.js");
const { NodeRed } = require("../support/node-red.js");

const CONCURRENCY = 256;

const twoHops = (broker) => [
  f.broker(broker),
  f.node("producers", "producers", { countAt: "ack" }, "in"),
  f.receivePort("in", { concurrency: CONCURRENCY }, "routes", "producers"),
  f.routeTable("routes", { routes: [f.route("all", ["ReceivePortName", "==", "in"])] }, "out"),
  f.sendPort("out", { concurrency: CONCURRENCY }, "ack"),
  f.acknowledge(),
];

function startBus(flows = twoHops(), options) {
  const folders = [path.join(__dirname, "nodes"), path.join(__dirname, "../support/probe")];
  return NodeRed.start({ flows, settings: `nodesDir: ${JSON.stringify(folders)}`, ...options });
}

/** Gives what `work` gives, and stops the Node-RED whatever happens. */
async function withBus(flows, work) {
  const red = await startBus(flows);
  try {
    return await work(red);
  } finally {
    await red.stop();
  }
}

/** Has the producers node carry out one of its orders. */
function ask(red, order, ...args) {
  return new Promise((resolve) => {
    const listen = ({ obeyed, result }) => {
      if (obeyed !== order) return;
      red.child.off("message", listen);
      resolve(result);
    };
    red.child.on("message", listen).send({ order, args });
  });
}

/** Messages a second, from the first send to the last arrival at the acknowledge node. */
async function produce(red, messages, producers = CONCURRENCY) {
  return (messages * 1000) / (await ask(red, "produce", messages, producers));
}

module.exports = { CONCURRENCY, twoHops, startBus, withBus, ask, produce };
