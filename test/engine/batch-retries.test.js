const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

describeStores("A batch that is retried", (store) => {
  let rig;
  afterEach(() => rig.stop());

  async function failOnce(settings, beforeFailing) {
    const retryRules = [{ name: "default", retries: 1, interval: 1 }];
    rig = new Rig(store.newConnector(), { retryRules }, [
      { kind: "send", name: "out", batchSize: 3, batchWait: 3600, ...settings },
    ]);
    await rig.start();
    await Promise.all([1, 2, 3].map((payload) => rig.send("out", { payload })));
    await rig.advance(1000);
    const { payload, esb } = rig.open[0].msg;
    beforeFailing?.();
    rig.end(rig.open[0], { reason: "transport", description: "away" });
    await rig.settle();
    return [[payload, esb.id]];
  }

  it("is due at one time, although the clock moves while its failure is written", async () => {
    await failOnce({}, () => (rig.clock.now = () => rig.clock.time++));
    const dues = (await rig.messages()).map(({ due }) => due);
    assert.deepEqual([dues.length, new Set(dues).size], [3, 1]);
  });

  it("keeps its members and its id at a port with a rate", async () => {
    const first = await failOnce({ rate: 10 });
    await rig.advance(3000);
    assert.deepEqual(
      rig.open.map(({ msg }) => [msg.payload, msg.esb.id]),
      first,
    );
  });

  for (const ordered of [false, true]) {
    it(`keeps its members and its id through a crash, at an ${ordered ? "ordered" : "unordered"} port`, async () => {
      const first = await failOnce({ ordered });
      await rig.send("out", { payload: 4 });
      await rig.advance(2000);
      await rig.crash();
      await rig.start();
      assert.deepEqual(
        rig.open.map(({ msg }) => [msg.payload, msg.esb.id, msg.esb.attempt]),
        [[...first[0], 2]],
      );
    });

    it(`goes one message first through an open breaker, at an ${ordered ? "ordered" : "unordered"} port`, async () => {
      await failOnce({ ordered, breaker: 1, batchWait: 0 });
      await rig.advance(2000);
      const delivered = [];
      while (rig.open.length > 0) {
        delivered.push(rig.open[0].msg.payload);
        rig.end(rig.open[0]);
        await rig.advance(2000);
      }
      assert.deepEqual(delivered, [[1], [2, 3]]);
    });
  }
});
