const assert = require("node:assert/strict");
const path = require("node:path");
const Database = require("better-sqlite3");
const { actOn, terminate } = require("../../dist/engine/operator/operator.js");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { CODE } = require("../../dist/store/state-codes.js");
const { scratchFolder } = require("../support/scratch.js");
const { Rig } = require("./rig.js");

describe("An interchange whose splitting a crash interrupted", () => {
  let rig, db;
  after(() => Promise.all([db?.close(), rig.stop()]));

  it("takes its staged documents with it when it is terminated", async () => {
    const file = path.join(scratchFolder(), "esb.sqlite");
    rig = new Rig(() => sqliteDriver(file), {}, [{ kind: "receive", name: "in", format: "json", split: "orders" }]);
    await rig.start();
    rig.port("in").usePipeline({
      async *split() {
        for (const payload of [1, 2, 3]) yield [{ payload, properties: {} }];
        await new Promise(() => {});
      },
      async close() {},
    });
    await rig.send("in", { payload: "{}" });
    await rig.settle();
    await rig.broker.setPaused([rig.port("in").queueId], true);
    await rig.crash();
    await rig.start();

    db = new Database(file, { readonly: true });
    const staged = db.prepare(`SELECT count(*) FROM messages WHERE state = ${CODE.staged}`).pluck();
    assert.equal(staged.get(), 2);
    await actOn(rig.broker, await rig.messages(), terminate(undefined));
    assert.equal(staged.get(), 0);
  });
});
