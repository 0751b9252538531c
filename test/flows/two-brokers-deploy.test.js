const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");

describeFlows("A run that has reached a port of another broker", (red) => {
  it("starts again, with no attempt spent, if a deploy stops that broker", async () => {
    const [near, far] = [f.broker(), f.broker({ id: "far" })];
    const flow = (name) => [
      near,
      { ...far, name },
      f.receivePort("in", {}, ["out", "seen"]),
      f.probe("seen", "hold"),
      f.func("hold", `if (!flow.get("go")) await new Promise((go) => flow.set("go", go)); return msg`, "ack"),
      f.acknowledge(),
      f.func("go", `flow.get("go")()`),
      ...f.sink("out", { broker: "far" }),
    ];
    await red.reset(flow("before"));
    await red.status("out", /^ready$/);
    red.send("in", { payload: 1 });
    await red.seen("seen");
    await red.deploy(flow("after"), "nodes");
    red.send("go", {});
    const [{ state, attempts }] = await red.messages({ state: "done,suspended" });
    assert.deepEqual([state, attempts], ["done", 1]);
    assert.equal((await red.seen("out.out"))[0].payload, 1);
  });
});
