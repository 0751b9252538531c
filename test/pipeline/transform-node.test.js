const assert = require("node:assert/strict");
const path = require("node:path");
const helper = require("node-red-node-test-helper");
const esb = require("../../dist/index.js");
const { until } = require("../support/wait.js");
const { FIXTURES, PADDING, order } = require("./support.js");

helper.init(require.resolve("node-red"));

/** The node between a test and a sink, with what it has sent and the errors that it has raised. */
async function deploy(settings) {
  const flow = [
    { id: "t", type: "esb-transform", name: "To billing", wires: [["sink"]], ...settings },
    { id: "sink", type: "helper" },
  ];
  await helper.load(esb, flow);
  const node = helper.getNode("t");
  const sent = [];
  helper.getNode("sink").on("input", (msg) => sent.push(msg));
  const callsOf = (spy) =>
    spy
      .getCalls()
      .filter(({ thisValue }) => thisValue === node)
      .map(({ args }) => args);
  return {
    node,
    statuses: () => callsOf(node.status).map(([status]) => status),
    errors: () => callsOf(node.error),
    async outputs(...messages) {
      for (const msg of messages) node.receive(msg);
      await until(() => sent.length >= messages.length);
      return sent.splice(0);
    },
    async failure(msg) {
      node.receive(msg);
      const [error] = await until(() => callsOf(node.error).find((args) => args[1] === msg));
      assert.deepEqual(sent, []);
      return error.fault;
    },
  };
}

describe("the transform node", () => {
  afterEach(() => helper.unload());

  it("gives JSONata the whole message and replaces only the payload", async () => {
    const { outputs } = await deploy({ source: '{"id": payload.id, "from": topic}' });
    const [{ payload, topic }] = await outputs({ payload: { id: 1 }, topic: "shop" });
    assert.deepEqual([payload, topic], [{ id: 1, from: "shop" }, "shop"]);
  });

  it("reads the flow's context in JSONata and in XSLT parameters", async () => {
    const parameters = [
      { name: "clerk", type: "global", value: "desk" },
      { name: "rate", type: "jsonata", value: '$globalContext("rate")' },
    ];
    const { node, outputs } = await deploy({ kind: "xslt", file: path.join(FIXTURES, "invoice.xsl"), parameters });
    node.context().global.set(["desk", "rate"], ["desk 4", 4]);
    assert.match((await outputs({ payload: order(1) }))[0].payload, /due="38" clerk="desk 4"/);
  });

  it("makes the type follow the new XML", async () => {
    const { outputs } = await deploy({ kind: "xslt", file: path.join(FIXTURES, "invoice.xsl") });
    const esb = { id: "m", type: "urn:shop#order", properties: { MessageType: "urn:shop#order", n: 1 } };
    const [msg] = await outputs({ payload: order(1), esb });
    assert.deepEqual(msg.esb, {
      id: "m",
      type: "urn:billing#invoice",
      properties: { MessageType: "urn:billing#invoice", n: 1 },
    });
  });

  it("passes other types unchanged, judging by msg.esb.type or else the root", async () => {
    const { outputs } = await deploy({ kind: "xml-to-object", forType: "a" });
    const sent = await outputs(
      { payload: "<a/>" },
      { payload: "<b/>" },
      { payload: "<a/>", esb: { type: "b" } },
      { payload: 5 },
    );
    assert.deepEqual(
      sent.map(({ payload }) => payload),
      [{ a: "" }, "<b/>", "<a/>", 5],
    );
  });

  it("keeps the order of large and small messages", async () => {
    const { outputs } = await deploy({ kind: "xml-to-object" });
    const sent = await outputs({ payload: `<a>1</a>${PADDING}` }, { payload: "<a>2</a>" });
    assert.deepEqual(
      sent.map(({ payload }) => payload.a),
      ["1", "2"],
    );
  });

  it("fails a message with a fault that names the node", async () => {
    const fault = await (await deploy({ kind: "xml-to-object" })).failure({ payload: "<a>" });
    assert.equal(fault.reason, "transform");
    assert.match(fault.description, /^Transform "To billing": The XML is not well formed at line 1/);
  });

  it("validates without changing the payload, with the pipeline's reasons", async () => {
    const { outputs, failure } = await deploy({ kind: "validate", file: path.join(FIXTURES, "order.xsd") });
    assert.deepEqual((await outputs({ payload: Buffer.from(order(1)) }))[0].payload, Buffer.from(order(1)));
    for (const [payload, reason] of [
      [order("x"), "invalid"],
      ["<a/>", "unknown-type"],
      ["<a", "malformed"],
    ]) {
      assert.equal((await failure({ payload })).reason, reason);
    }
  });

  it("validates against a JSON Schema given as text", async () => {
    const { outputs, failure } = await deploy({ kind: "validate", source: '{"required": ["id"]}' });
    assert.equal((await outputs({ payload: '{"id":1}' }))[0].payload, '{"id":1}');
    assert.equal((await failure({ payload: {} })).reason, "invalid");
  });

  for (const [setting, settings] of Object.entries({
    source: { source: "a(" },
    kind: { kind: "edi" },
    file: { file: "none.jsonata" },
  })) {
    it(`shows a wrong ${setting} in red, reports it once and fails each message with it`, async () => {
      const { failure, statuses, errors } = await deploy(settings);
      for (const payload of [1, 2])
        assert.match((await failure({ payload })).description, new RegExp(`Wrong setting ${setting}:`));
      assert.deepEqual(
        statuses().map(({ fill, text }) => [fill, text.split(":")[0]]),
        [["red", setting]],
      );
      assert.equal(errors().filter(([, msg]) => !msg).length, 1);
    });
  }
});
