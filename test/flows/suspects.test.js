const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");

describeFlows("A message that was in flight in two crashes", (red) => {
  it("runs, and lets the others run, while another broker's store is away", async () => {
    fs.writeFileSync(red.path("blocked"), "");
    await red.reset([
      f.broker(),
      f.sendPort("out", {}, "seen"),
      f.probe("seen", "never"),
      f.func("never", "await new Promise(() => {})", "ack"),
      f.acknowledge(),
      ...f.sink("bystander"),
      f.broker({ id: "away", path: "blocked/esb.sqlite" }),
      ...f.sink("elsewhere", { broker: "away" }),
    ]);
    red.send("out", { payload: 1 });
    for (const runs of [1, 2]) {
      await red.seen("seen", runs);
      await red.kill();
      await red.start();
    }
    await red.seen("seen", 3);
    red.send("bystander", { payload: 2 });
    assert.equal((await red.seen("bystander.out"))[0].payload, 2);
  });
});
