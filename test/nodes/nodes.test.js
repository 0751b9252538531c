const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const helper = require("node-red-node-test-helper");
const esb = require("../../dist/index.js");
const { brokerOf } = require("../../dist/palette/broker/runtime.js");
const f = require("../support/flows.js");
const { atRest } = require("../support/rest.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");

helper.init(require.resolve("node-red"), { userDir: scratchFolder() });

/** Loads the nodes with a broker, and with helper nodes "one" and "two" that keep what they get. */
async function load(...nodes) {
  const broker = f.broker({ path: path.join(scratchFolder(), "esb.sqlite") });
  const flow = [...nodes, f.node("helper", "one", {}), f.node("helper", "two", {})];
  await helper.load(esb, [
    { id: "tab", type: "tab" },
    broker,
    ...flow.map((node) => ({ z: "tab", x: 0, y: 0, ...node })),
  ]);
  const got = { one: [], two: [] };
  for (const id of ["one", "two"]) helper.getNode(id).on("input", (msg) => got[id].push(msg));
  return { got, file: broker.path };
}

const send = (id, msg) => helper.getNode(id).receive(msg);
const first = (messages) => until(() => messages[0]);
const rest = () => atRest(brokerOf({ nodes: { getNode: (id) => helper.getNode(id) } }, "broker"));

describe("Under node-red-node-test-helper", () => {
  afterEach(() => helper.unload());

  it("esb-broker makes its store, for its owner's eyes only", async () => {
    const { file } = await load();
    await until(() => fs.existsSync(file));
    assert.equal(fs.statSync(file).mode & 0o077, 0);
  });

  it("esb-receive-port gives a receipt and a document, and leaves the sender's message as it was", async () => {
    const promote = [{ name: "total", kind: "xpath", expression: "/order", type: "number" }];
    const { got } = await load(
      f.receivePort("in", { format: "xml", promote, concurrency: "2", timeout: "1.5" }, ["one", "ack"], "two"),
      f.acknowledge(),
    );
    const msg = { payload: "<order>12.50</order>" };
    send("in", msg);
    const [{ esb }, receipt] = [await first(got.one), await first(got.two)];
    assert.deepEqual(
      [receipt.statusCode, receipt.payload, msg.payload],
      [202, { id: esb.id, status: "stored" }, "<order>12.50</order>"],
    );
    assert.deepEqual(
      [esb.type, esb.port, esb.attempt, esb.properties],
      ["order", "in", 1, { ReceivePortName: "in", MessageType: "order", total: 12.5 }],
    );
  });

  it("esb-route-table gives each matching route a copy of its own", async () => {
    const routes = [f.route("large", ["total", ">", "5"]), f.route("any", ["total", "exists"])];
    const { got } = await load(f.routeTable("routes", { routes }, "one", "two"));
    send("routes", { payload: { a: 1 }, esb: { properties: { total: 10 } } });
    const [one, two] = [await first(got.one), await first(got.two)];
    assert.deepEqual(one.payload, two.payload);
    assert.notEqual(one.payload, two.payload);
  });

  it("esb-route-table routes by name, with a last output for the rest", async () => {
    const { got } = await load(
      f.routeTable(
        "routes",
        { mode: "names", property: "kind", routes: [{ name: "order" }], otherwise: true },
        "one",
        "two",
      ),
    );
    send("routes", { kind: "invoice" });
    send("routes", { kind: "order" });
    assert.deepEqual([(await first(got.one)).kind, (await first(got.two)).kind], ["order", "invoice"]);
  });

  it("esb-route-table raises an error for an unknown name outside a run", async () => {
    const { got } = await load(
      f.routeTable("routes", { mode: "names", routes: [{ name: "order" }] }, "one"),
      f.node("catch", "catch", {}, "two"),
    );
    send("routes", { topic: "invoice" });
    assert.equal((await first(got.two)).error.code, "no-route");
  });

  it("esb-send-port writes a file and gives its result", async () => {
    const folder = scratchFolder();
    const { got } = await load(f.sendPort("out", { transport: "file", folder, fileName: "{{id}}.json" }, "one"));
    send("out", { payload: { a: 1 }, esb: { properties: { id: "4711" } } });
    assert.equal((await first(got.one)).esb.outcome, "ack");
    assert.equal(fs.readFileSync(path.join(folder, "4711.json"), "utf8"), '{"a":1}');
  });

  it("esb-dead-letter gives an error message for what is wired into it", async () => {
    const { got } = await load(f.deadLetter("dl", {}, ["one", "ack"]), f.acknowledge());
    send("dl", { payload: "a" });
    const { payload, esb } = await first(got.one);
    assert.deepEqual([payload, esb.properties["ErrorReport.FailureCode"]], ["a", "0xE5B00005"]);
  });

  for (const [outcome, statusCode, attempts, result] of [
    ["auto", undefined, 1, "ack"],
    ["auto", 204, 1, "ack"],
    ["auto", 404, 1, "nack"],
    ["auto", 429, 3, "nack"],
    ["auto", "ECONNRESET", 3, "nack"],
    ["success", 500, 1, "ack"],
    ["retry", 200, 3, "nack"],
    ["fail", 500, 1, "nack"],
  ]) {
    it(`esb-acknowledge set to ${outcome} gives ${result} after attempt ${attempts} for the status ${statusCode}`, async () => {
      const { got } = await load(
        f.sendPort("out", { retryRule: "twice" }, "far", "two"),
        f.node("helper", "far", {}, ["one", "ack"]),
        f.acknowledge("ack", outcome),
      );
      helper.getNode("far").on("input", (msg, reply) => reply({ ...msg, statusCode }));
      send("out", { payload: "a" });
      await first(got.two);
      await rest();
      assert.deepEqual([got.two.map(({ esb }) => esb.outcome), got.one.length], [[result], attempts]);
    });
  }
});
