// The flow under torture: one receive port fans out to three send ports, and a fourth takes dead letters.
const f = require("../support/flows.js");

/** How many messages each port may have in flight. */
const CONCURRENCY = { in: 16, plain: 4, ordered: 4, wire: 4, dead: 2 };

/** The send ports that a message must reach. `plain` never takes a doomed one, which becomes a dead letter. */
const portsFor = ({ fate }) => ["ordered", "wire", fate === "doomed" ? "dead" : "plain"];

const postTo = (url) => `
  const headers = { "idempotency-key": msg.esb.id, "sent-at": String(Date.now()) };
  const response = await global.get("fetch")("${url}", { method: "POST", headers, body: JSON.stringify(msg.payload) });
  msg.statusCode = response.status;
  return msg;`;

/** Runs take different times, so that they would overtake each other if they could. */
const DAWDLE = "await new Promise((go) => setTimeout(go, (msg.payload.n * 7) % 30)); return msg;";

function tortureFlow(path, url) {
  const settings = (name, more) => ({ concurrency: CONCURRENCY[name], retryRule: "quick", ...more });
  const httpSend = (name, more) =>
    f.sendPort(name, settings(name, { transport: "http", url: `${url}/${name}`, ...more }));
  const always = (name) => f.route(name, ["ReceivePortName", "==", "in"]);
  return [
    f.broker({ path, retention: 5 }),
    ...f.httpPort("in", { concurrency: CONCURRENCY.in }, "routes"),
    f.routeTable("routes", { routes: ["a", "b"].map(always) }, ["plain", "wire"], "dawdle"),
    f.func("dawdle", DAWDLE, "ordered"),
    httpSend("plain", { routeFailures: true }),
    httpSend("ordered", { ordered: true, orderKey: "payload.key" }),
    f.sendPort("wire", settings("wire"), "post"),
    f.func("post", postTo(`${url}/wire`), "ack"),
    f.acknowledge(),
    f.deadLetter("letters", {}, "dead", "notices"),
    httpSend("dead"),
    f.probe("notices"),
  ];
}

/** Only the nodes that the flow uses, since loading the rest would take most of the run's time. */
const SETTINGS = `
  nodesIncludes: ["10-function.js", "21-httpin.js", "probe.js", "node-red-esb", "index.js"],
  disableEditor: true, functionGlobalContext: { fetch },`;

module.exports = { CONCURRENCY, SETTINGS, portsFor, tortureFlow };
