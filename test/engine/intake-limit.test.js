const assert = require("node:assert/strict");
const path = require("node:path");
const { UnavailableError } = require("../../dist/engine/receive/intake.js");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { scratchFolder } = require("../support/scratch.js");
const { Rig } = require("./rig.js");

describe("Messages that come faster than the store writes", () => {
  let rig;
  after(() => rig.stop());

  it("are refused once 256 MiB are waiting, and accepted again when those are written", async () => {
    const file = path.join(scratchFolder(), "esb.sqlite");
    rig = new Rig(() => sqliteDriver(file), {}, [{ kind: "send", name: "out", retryRule: "missing" }]);
    await rig.start();
    const payload = Buffer.alloc(16 * 1024 * 1024);
    const stored = Promise.all(Array.from({ length: 16 }, () => rig.send("out", { payload })));
    await assert.rejects(rig.send("out", { payload: 1 }), {
      constructor: UnavailableError,
      message: /256 MiB are already waiting/,
    });
    await stored;
    await rig.send("out", { payload: 2 });
    assert.equal((await rig.messages()).length, 17);
  });
});
