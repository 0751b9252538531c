const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");
const { until } = require("../support/wait.js");

describeFlows("A delivery that fails while a deploy waits for it", (red, serve) => {
  for (const [where, status, settings] of [
    ["its dead-letter node", 400, { routeFailures: true }],
    ["its backup port", 503, { backup: "spare", retryRule: "none" }],
  ]) {
    it(`still goes to ${where}`, async () => {
      const server = await serve(() => red.logged(/stopped last/).then(() => status));
      const flow = [
        f.broker(),
        f.sendPort("out", { transport: "http", url: server.url, ...settings }),
        f.deadLetter("letters", {}, "spare"),
        ...f.sink("spare"),
      ];
      await red.reset([...flow, { ...f.func("last", ""), finalize: `node.warn("stopped last")` }]);
      red.send("out", { payload: 1 });
      await until(() => server.requests.length > 0);
      await red.deploy(flow);
      assert.equal((await red.messages({ port: "out" }))[0].state, "failed");
      assert.equal((await red.seen("spare.out"))[0].payload, 1);
    });
  }
});
