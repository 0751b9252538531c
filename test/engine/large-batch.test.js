const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { upTo } = require("../support/suite.js");
const { Rig } = require("./rig.js");

describeStores("A port with large batches", (store) => {
  let rig;
  afterEach(() => rig.stop());

  it("claims no more of a backlog than it can send", async () => {
    rig = new Rig(store.newConnector(), {}, [{ kind: "send", name: "out", batchSize: 100, concurrency: 1 }]);
    await rig.start();
    const queues = [rig.port("out").queueId];
    await rig.broker.setPaused(queues, true);
    await Promise.all(upTo(300).map((payload) => rig.send("out", { payload })));
    const begun = new Promise((resolve) => (rig.onBegin = resolve));
    await rig.broker.setPaused(queues, false);
    await begun;
    await rig.settle();
    const active = (await rig.messages()).filter(({ state }) => state === "active");
    assert.deepEqual([rig.open[0].msg.payload, active.length], [upTo(100), 100]);
  });
});
