const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, upTo } = require("../support/suite.js");
const d = require("./support.js");

describeFlows("A send port with the service transport", (red) => {
  const out = (settings, to = []) => f.sendPort("out", { transport: "service", toService: "B", ...settings }, to);

  it("delivers whole messages in order, with their party, and gives a result for each", async () => {
    const from = f.receivePort("in", { partySource: "fixed", partyValue: "plant" }, "out");
    await red.reset([f.broker(), from, out({}, "result"), f.probe("result"), ...d.service("B")]);
    red.send("in", ...numbered(200, (n) => ({ topic: `t${n}` })));
    const got = await red.seen("B.got", 200);
    assert.deepEqual(payloads(got), upTo(200));
    assert.deepEqual([got[7].topic, got[7].esb.party, got[7].esb.properties.ReceivePortName], ["t7", "plant", "B"]);
    assert.ok((await red.seen("result", 200)).every(({ esb }) => esb.outcome === "ack"));
  });

  it("delays without spending an attempt until the service appears", async () => {
    const flow = [f.broker(), out({ retryRule: "none" })];
    await red.reset(flow);
    red.send("out", ...numbered(3));
    assert.equal((await red.messages({ state: "retrying", reason: "no-route" }))[0].attempts, 0);
    await red.deploy([...flow, ...d.service("B")], "nodes");
    assert.deepEqual(payloads(await red.seen("B.got", 3)), upTo(3));
  });

  it("fails only the message that the service refuses", async () => {
    const broker = f.broker({ messageTypes: [{ name: "DEFAULT", validation: "xml" }] });
    await red.reset([
      broker,
      out({ routeFailures: true }),
      ...d.service("B"),
      f.deadLetter("dl", {}, "failed"),
      f.probe("failed", "B.ack"),
    ]);
    red.send("out", ...["<a/>", "<b>", "<c/>"].map((payload) => ({ payload })));
    assert.deepEqual(payloads(await red.seen("B.got", 2)), ["<a/>", "<c/>"]);
    const [{ payload, esb }] = await red.seen("failed");
    assert.deepEqual(
      [payload, esb.failure.reason, /-9615/.test(esb.failure.description)],
      ["<b>", "dialog-error", true],
    );
  });

  it("sends a batch as one array", async () => {
    await red.reset([f.broker(), out({ batchSize: 3, batchWait: 3600 }), ...d.service("B")]);
    red.send("out", ...numbered(6));
    assert.deepEqual(payloads(await red.seen("B.got", 2)), [
      [0, 1, 2],
      [3, 4, 5],
    ]);
  });

  it("lets the service name the party, and suspends a message that has none", async () => {
    await red.reset([f.broker(), out(), ...d.service("B", { partySource: "property", partyValue: "from" })]);
    red.send("out", { payload: 1, from: "acme" }, { payload: 2 });
    assert.equal((await red.seen("B.got"))[0].esb.party, "acme");
    await red.messages({ port: "B", state: "suspended", reason: "unauthorized" });
  });
});
