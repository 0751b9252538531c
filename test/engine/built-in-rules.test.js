const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { until } = require("../support/wait.js");
const { Rig } = require("./rig.js");

describeStores("A built-in retry rule", (store) => {
  let rig;
  afterEach(() => rig.stop());

  for (const [retryRule, longestWait, state, attempts] of [
    [undefined, 900, "suspended", 101],
    ["forever", 60, "retrying", 105],
  ]) {
    it(`leaves a message ${state} after ${attempts} attempts when retryRule is ${retryRule ?? "left out"}`, async () => {
      rig = new Rig(store.newConnector(), {}, [{ kind: "send", name: "out", retryRule }]);
      await rig.start();
      await rig.send("out", { payload: 1 });
      await rig.settle();
      let message;
      for (let attempt = 1; attempt <= attempts; attempt++) {
        if (message) {
          const wait = message.due - rig.clock.now();
          const least = Math.min(5 * 2 ** (attempt - 2), longestWait) * 1000;
          assert.ok(wait >= least && wait <= least * 1.1 + 1, `${wait} ms before attempt ${attempt}`);
          await rig.advance(wait);
        }
        await until(() => rig.open.length === 1);
        rig.end(rig.open[0], { reason: "transport", description: "away" });
        await rig.settle();
        [message] = await rig.messages();
      }
      assert.deepEqual([message.state, message.attempts], [state, attempts]);
    });
  }
});
