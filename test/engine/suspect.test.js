const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

describeStores("A message that is run alone after two crashes", (store) => {
  let rig;
  afterEach(() => rig.stop());
  const inFlight = () => rig.open.map(({ msg }) => msg.payload);

  beforeEach(async () => {
    rig = new Rig(store.newConnector(), {}, [
      { kind: "send", name: "out" },
      { kind: "send", name: "other" },
    ]);
    await rig.start();
    await rig.send("out", { payload: "suspect" });
    for (const _ of [1, 2]) {
      await rig.settle();
      await rig.crash();
      await rig.start();
    }
    await rig.send("other", { payload: "bystander" });
    await rig.advance(999);
  });

  it("holds other work back for a second, and no longer", async () => {
    assert.deepEqual(inFlight(), ["suspect"]);
    await rig.advance(1);
    assert.deepEqual(inFlight(), ["suspect", "bystander"]);
  });

  it("lets other work go as soon as it has ended", async () => {
    rig.end(rig.open[0]);
    await rig.settle();
    assert.deepEqual(inFlight(), ["bystander"]);
  });
});
