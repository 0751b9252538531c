const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

/** With their error messages, more than one transaction takes. */
const MEMBERS = 2100;

describeStores("A large batch that fails at an ordered port set to continue", (store) => {
  let rig;
  after(() => rig.stop());

  it("has no member sent again", async () => {
    rig = new Rig(store.newConnector(), {}, [
      { kind: "send", name: "out", ordered: true, onFailure: "continue", batchSize: MEMBERS, routeFailures: true },
      { kind: "dead-letter", name: "dl" },
    ]);
    await rig.start();
    await Promise.all(Array.from({ length: MEMBERS }, (_, payload) => rig.send("out", { payload })));
    await rig.settle();
    assert.equal(rig.open[0].msg.payload.length, MEMBERS);
    rig.end(rig.open[0], { reason: "transport", description: "400", final: true });
    // Long enough for a first retry, and too short for an attempt to time out.
    await rig.advance(10_000);
    assert.equal(rig.open.filter(({ port }) => port === "out").length, 0);
  });
});
