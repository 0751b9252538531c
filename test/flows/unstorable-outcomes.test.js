const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");

const CIRCLE = "const circle = {}; circle.self = circle;";

describeFlows("An outcome with a value that cannot be stored", (red) => {
  it("still suspends a message that found no route, with its report", async () => {
    await red.reset([
      f.broker(),
      f.receivePort("in", {}, "promote"),
      f.func("promote", `${CIRCLE} Object.assign(msg.esb.properties, { circle, kind: "b" }); return msg`, "routes"),
      f.routeTable("routes", { routes: [f.route("a", ["kind", "==", "a"])] }, "out"),
      ...f.sink("out"),
    ]);
    red.send("in", { payload: 1 });
    const [{ failure }] = await red.messages({ reason: "no-route", state: "suspended" });
    assert.equal((await red.api(`messages/${failure.reportId}`)).properties.kind, "b");
  });

  for (const [when, timeout] of [
    ["in time", 60],
    ["after the timeout", 0.05],
  ]) {
    it(`finishes a delivery that is acknowledged ${when}, and says in its result why the reply is missing`, async () => {
      await red.reset([
        f.broker(),
        f.sendPort("out", { timeout, retryRule: "hourly" }, "answer", "result"),
        f.func(
          "answer",
          `await new Promise((go) => setTimeout(go, 300)); ${CIRCLE} msg.payload = circle; return msg`,
          "ack",
        ),
        f.acknowledge(),
        f.probe("result"),
      ]);
      red.send("out", { payload: 1 });
      const [{ esb, payload }] = await red.seen("result");
      assert.deepEqual([esb.outcome, payload], ["ack", undefined]);
      assert.match(esb.context.ReplyNotStored, /msg\.payload\.self is a circular reference/);
      assert.equal((await red.counts("out")).suspended ?? 0, 0);
    });
  }
});
