const assert = require("node:assert/strict");
const { newLog } = require("../support/destinations.js");
const f = require("../support/flows.js");
const { PLACES, placed } = require("../support/places.js");
const { describeFlows, payloads } = require("../support/suite.js");

const { node, func } = f;
const request = (id, url, to) => node("http request", id, { method: "GET", url, ret: "txt" }, to);
const set = (id, p, to, next, tot = "str") =>
  node("change", id, { rules: [{ t: "set", p, pt: "msg", to, tot }] }, next);
const switchOn = (id, property, ...to) => node("switch", id, { property, rules: [{ t: "else" }], outputs: 1 }, ...to);
const SLEEP = "new Promise((go) => setTimeout(go, 20))";

// Each gives the nodes from "first" to "last", the payloads that they pass on, and what else the message has.
const FLOWS = {
  "a lookup that accepts a 404 in a switch": (url) => [
    [request("first", url, "next"), switchOn("next", "statusCode", "last")],
    ["unknown"],
  ],
  "a lookup that accepts a 404 in a helper function": (url) => [
    [
      request("first", url, "next"),
      func("next", "const isFound = (res) => res.statusCode === 200; msg.payload = isFound(msg); return msg", "last"),
    ],
    [false],
  ],
  "a message with fields named error, rc and statusCode": () => [
    [func("first", "return { ...msg }", "next"), node("query", "log", newLog(), []), set("next", "topic", "t", "last")],
    ["a"],
    { error: { code: 7 }, rc: { code: 4 }, statusCode: 404 },
  ],
  "a change node that labels a message with an error": () => [[set("first", "error", "No customer", "last")], ["a"]],
  "a function that sends what it refuses to an output of its own": () => [
    [func("first", "msg.error = 'No customer'; msg.statusCode = 422; return [null, msg]", [], "last")],
    ["a"],
  ],
  "a Catch node": () => [
    [func("first", "throw new Error('no')", "last"), node("catch", "catch", { scope: ["first"] }, "last")],
    ["a"],
  ],
  "a function that logs from a promise to a debug output": () => [
    [func("first", `${SLEEP}.then(() => node.send([null, msg])); return msg`, "last", "log"), node("debug", "log", {})],
    ["a"],
  ],
  "a function that clears a display much later": () => [
    [
      func(
        "first",
        "setTimeout(() => node.send([null, { payload: '' }]), 600000); return [msg, msg]",
        "last",
        "widget",
      ),
      node("ui_text", "widget", newLog()),
    ],
    ["a"],
  ],
  "a function that puts a time limit on a promise, and calls node.done()": () => [
    [
      func(
        "first",
        `const limit = new Promise((_, fail) => setTimeout(fail, 90000));
        Promise.race([${SLEEP}, limit]).then(() => node.send(msg)).finally(() => node.done());`,
        "last",
      ),
    ],
    ["a"],
  ],
  "a function with On Start code and context callbacks": () => [
    [
      {
        ...func(
          "first",
          "context.get('n', (_, n) => context.set('n', n + 1, () => { node.send({ ...msg, payload: n }); node.done(); }))",
          "last",
        ),
        initialize: `await ${SLEEP}; context.set('n', 7); setInterval(() => node.status({}), 1000);`,
      },
    ],
    [7],
  ],
};

describeFlows(
  "An everyday flow",
  (red, serve) => {
    for (const [name, make] of Object.entries(FLOWS)) {
      it(`is delivered: ${name}`, async () => {
        const { url } = await serve(() => ({ status: 404, body: "unknown" }));
        for (const place of PLACES) {
          const [nodes, expected, more] = make(url);
          const port = f.receivePort("in", {}, "start");
          await red.reset(placed(place, nodes, "out", [f.broker(), port, ...f.sink("out")]));
          red.send("in", { payload: "a", ...more });
          await red.messagesAtRest({ state: "done" }, 2).catch((error) => assert.fail(`${place}: ${error.message}`));
          assert.deepEqual(payloads(red.probes["out.out"]), expected, place);
        }
      });
    }

    it("is still failed by an acknowledge node for an error that the flow has put on the message", async () => {
      await red.reset([
        f.broker(),
        f.sendPort("out", { retryRule: "none" }, "label"),
        set("label", "error", "No customer", "ack"),
        f.acknowledge(),
      ]);
      red.send("out", { payload: "a" });
      const [{ id }] = await red.messagesAtRest({ state: "suspended" });
      assert.equal((await red.api(`messages/${id}`)).failure.detail, "No customer");
    });
  },
  ["SQLite", "Node-RED 5"],
);
