const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

describeStores("A run that has come to a node that is not ready", (store) => {
  let rig;
  after(() => rig.stop());

  it("does not time out while it waits, and has its whole timeout afterwards", async () => {
    rig = new Rig(store.newConnector(), {}, [{ kind: "receive", name: "in", timeout: 10 }]);
    await rig.start();
    await rig.send("in", { payload: 1 });
    await rig.advance(5000);
    let beReady;
    rig.open[0].run.suspendTimeout(new Promise((resolve) => (beReady = resolve)));
    await rig.advance(60_000);
    beReady();
    await rig.advance(9000);
    const [waiting] = await rig.messages();
    assert.deepEqual([waiting.state, waiting.attempts], ["active", 0]);

    await rig.advance(1000);
    await rig.settle();
    assert.equal((await rig.messages())[0].failure.reason, "timeout");
  });
});
