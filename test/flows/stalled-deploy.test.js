const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");
const { until } = require("../support/wait.js");

describeFlows("A partial deploy that cannot start, for want of a node type", (red) => {
  it("leaves the ports that it did not stop answering their senders", async () => {
    const flow = [f.broker(), ...f.httpPort("in", {}, "out"), ...f.sink("out")];
    await red.reset(flow);
    await red.status("in", /^ready$/);
    const { body: flows } = await red.request("GET", "/flows");
    const missing = { ...f.node("not-installed", "missing", {}), z: "tab", x: 1, y: 1 };
    await red.post("/flows", [...flows, missing], { "Node-RED-Deployment-Type": "nodes" });
    await red.logged(/Waiting for missing types/);
    let answer;
    red.post("/in", "a").then(
      (given) => (answer = given),
      () => {},
    );
    assert.equal((await until(() => answer, "the receipt")).status, 202);
    await red.deploy(flow, "nodes");
    assert.equal((await red.seen("out.out"))[0].payload, "a");
  });
});
