const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const Database = require("better-sqlite3");
const f = require("../support/flows.js");
const { describeFlows, payloads } = require("../support/suite.js");

describeFlows(
  "An error of the store that no sender meets",
  (red) => {
    it("is logged once, while deliveries go on", async () => {
      const broker = f.broker({ retention: 0 });
      await red.reset([broker, ...f.sink("out")]);
      await red.api("ports");
      const db = new Database(red.path(broker.path));
      db.exec("CREATE TRIGGER keep BEFORE DELETE ON messages BEGIN SELECT RAISE(ABORT, 'kept for the audit'); END");
      db.close();
      for (const payload of [1, 2, 3]) {
        red.send("out", { payload });
        // Pruning follows a write by a second.
        await sleep(1200);
      }
      assert.deepEqual(payloads(await red.seen("out.out", 3)), [1, 2, 3]);
      await red.logged(/The store cannot be pruned: .*kept for the audit/);
      assert.equal(red.log.match(/kept for the audit/g).length, 1);
    });
  },
  ["SQLite"],
);
