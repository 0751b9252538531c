// What the tests of proof of delivery share.
const f = require("../support/flows.js");
const { upTo } = require("../support/suite.js");

const { node } = f;
const HOST = "127.0.0.1";
const asLines = (count) => upTo(count).map((n) => ({ payload: `${n}\n` }));
const texts = (count) => upTo(count).map(String);

/** The port "out" leads to the node "to", whose Complete node acknowledges. */
const completed = (to, outcome, port, broker = f.broker()) => [
  broker,
  f.sendPort("out", { retryRule: "none", ...port }, "to"),
  ...[to].flat(),
  node("complete", "complete", { scope: ["to"] }, "ack"),
  f.acknowledge("ack", outcome),
];

/** The port "out" leads to the node "to", whose output may lead to the acknowledge node "ack". */
const wired = (to, port) => [f.broker(), f.sendPort("out", { retryRule: "none", ...port }, "to"), to, f.acknowledge()];

const tcpOut = (port, more) => node("tcp out", "to", { name: "to", host: HOST, port, beserver: "client", ...more });
const webSocketOut = (type, url) => [
  node("websocket out", "to", { name: "to", [type === "websocket-client" ? "client" : "server"]: "ws" }),
  { id: "ws", type, path: url },
];

/** The failures of all suspended messages, of which there must be `count`. */
const failures = async (red, count) =>
  (await red.messagesAtRest({ state: "suspended" }, count)).map(({ failure }) => failure);

/** Gives a function that has a server or socket closed after the test, and returns it. */
function closingAfterEach() {
  const open = [];
  afterEach(() => open.splice(0).forEach((each) => each.close()));
  return (server) => open[open.push(server) - 1];
}

module.exports = { HOST, asLines, texts, completed, wired, tcpOut, webSocketOut, failures, closingAfterEach };
