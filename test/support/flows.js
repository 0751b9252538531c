// Short ways to write the nodes of a test flow. A port is named like its id, and uses the broker with the id "broker".
const { randomUUID } = require("node:crypto");

/** Each argument after the settings is one output: an id or a list of them. */
const node = (type, id, settings, ...outputs) => ({ id, type, ...settings, wires: outputs.map((ids) => [ids].flat()) });

const portOf =
  (type) =>
  (id, settings, ...outputs) =>
    node(type, id, { name: id, broker: "broker", ...settings }, ...outputs);

const QUICK_RULES = [
  { name: "quick", retries: 100, interval: 0.02 },
  { name: "twice", retries: 2, interval: 0.01 },
  { name: "hourly", retries: 5, interval: 3600 },
];

/** `store` gives the settings of a new, empty store. A suite on another database replaces it. */
const defaults = { store: () => ({ path: `${randomUUID()}.sqlite` }) };

/** A broker with an empty store of its own, and the retry rules quick, twice and hourly. */
const broker = (settings) => ({
  id: "broker",
  type: "esb-broker",
  ...defaults.store(),
  retryRules: QUICK_RULES,
  ...settings,
});

const receivePort = portOf("esb-receive-port");
const sendPort = portOf("esb-send-port");
const deadLetter = portOf("esb-dead-letter");
const acknowledge = (id = "ack", outcome = "auto") => node("esb-acknowledge", id, { outcome });
const routeTable = (id, settings, ...outputs) => node("esb-route-table", id, { name: id, ...settings }, ...outputs);
const transform = (id, settings, to) => node("esb-transform", id, { name: id, ...settings }, to);
const probe = (id, to = []) => node("probe", id, {}, to);

const func = (id, code, ...outputs) =>
  node("function", id, { name: id, func: code, outputs: outputs.length }, ...outputs);

/** A route with one group of conditions, each [property, op, value]. */
const route = (name, ...conditions) => ({
  name,
  filter: [conditions.map(([property, op, value]) => ({ property, op, value }))],
});

/** A wire send port whose deliveries the probe "<id>.out" sees, and which acknowledges them. */
const sink = (id, settings) => [
  sendPort(id, settings, `${id}.out`),
  probe(`${id}.out`, `${id}.ack`),
  acknowledge(`${id}.ack`),
];

/** POST /<id> goes to a receive port, whose receipt answers it. `http` holds settings of the `http in` node. */
const httpPort = (id, settings, to, http) => [
  node("http in", `${id}.in`, { url: `/${id}`, method: "post", ...http }, id),
  receivePort(id, settings, to, `${id}.response`),
  node("http response", `${id}.response`, {}),
];

// prettier-ignore
module.exports = {
  defaults, node, broker, receivePort, sendPort, deadLetter, acknowledge, routeTable, transform, probe, func, route, sink, httpPort,
};
