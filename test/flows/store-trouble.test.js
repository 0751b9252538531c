const assert = require("node:assert/strict");
const fs = require("node:fs");
const Database = require("better-sqlite3");
const f = require("../support/flows.js");
const { NodeRed } = require("../support/node-red.js");
const { payloads } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { QUICK_START, afterPruning } = require("./support.js");

describe("Trouble with the SQLite file", () => {
  const red = new NodeRed(QUICK_START);
  before(() => red.start());
  after(() => red.stop());

  const bystander = [
    f.node("http in", "ping", { url: "/ping", method: "post" }, "pong"),
    f.node("http response", "pong", {}),
    f.node("catch", "catch", { scope: ["in"] }, "text"),
    f.func("text", "return { payload: msg.error.message }", "caught"),
    f.probe("caught"),
  ];
  const flow = (path) => [f.broker({ path }), ...f.httpPort("in", {}, "out"), ...f.sink("out"), ...bystander];

  async function assertRefusesUntil(cause, repair) {
    const { status, body } = await red.post("/in", "a");
    assert.deepEqual([status, body.status], [503, "refused"]);
    assert.match((await red.seen("caught"))[0].payload, cause);
    assert.equal((await red.status("in", cause)).fill, "red");
    assert.equal((await red.post("/ping", "a")).status, 200);
    repair();
    await red.status("in", /^ready$/);
    assert.equal((await red.post("/in", "b")).status, 202);
    assert.equal((await red.seenAtRest("out.out"))[0].payload, "b");
  }

  it("refuses messages, leaves a damaged file as it is, and recovers by itself", async () => {
    const junk = "not a database ".repeat(1000);
    fs.writeFileSync(red.path("damaged.sqlite"), junk);
    await red.reset(flow("damaged.sqlite"));
    await assertRefusesUntil(/damaged\.sqlite: file is not a database/, () => {
      assert.equal(fs.readFileSync(red.path("damaged.sqlite"), "utf8"), junk);
      fs.rmSync(red.path("damaged.sqlite"));
    });
  });

  it("names a path that cannot be written, and recovers by itself", async () => {
    fs.writeFileSync(red.path("blocked"), "");
    await red.reset(flow("blocked/esb.sqlite"));
    await assertRefusesUntil(/blocked\/esb\.sqlite: E(EXIST|NOTDIR)/, () => fs.rmSync(red.path("blocked")));
  });

  it("waits while another connection holds the file's lock", async () => {
    await red.reset(flow("locked.sqlite"));
    await red.status("in", /^ready$/);
    const backup = new Database(red.path("locked.sqlite")).exec("BEGIN IMMEDIATE");
    setTimeout(() => backup.close(), 200);
    assert.equal((await red.post("/in", "a")).status, 202);
    assert.equal(backup.open, false);
  });

  it("writes a run's outcome again, and never the run, when the store is away as it ends", async () => {
    const hold = f.func("hold", `await new Promise((go) => flow.set("go", go)); return msg`, "ack");
    await red.reset([
      f.broker({ path: "away.sqlite" }),
      f.sendPort("out", {}, "seen"),
      f.probe("seen", "hold"),
      hold,
      f.acknowledge(),
      f.func("go", `flow.get("go")()`),
    ]);
    red.send("out", { payload: 1 });
    await red.seenAtRest("seen", 1, { active: 1 });
    const other = new Database(red.path("away.sqlite")).exec("BEGIN IMMEDIATE");
    red.send("go", {});
    await red.status("out", /database is locked/);
    other.close();
    assert.deepEqual([(await red.messagesAtRest({ state: "done" }))[0].attempts, red.probes.seen.length], [1, 1]);
  });

  it("refuses a second broker on one file, naming both, and keeps the first running", async () => {
    await red.reset([
      ...flow("shared.sqlite"),
      f.broker({ id: "second", name: "Spare", path: "./shared.sqlite" }),
      ...f.sink("other", { broker: "second" }),
    ]);
    await red.status("other", /node broker already uses .*shared\.sqlite.*"Spare"/);
    assert.equal((await red.post("/in", "a")).status, 202);
  });

  it("refuses a second process on one file", async () => {
    await red.reset(flow("owned.sqlite"));
    await red.status("in", /^ready$/);
    const second = await NodeRed.start({ ...QUICK_START, flows: flow(red.path("owned.sqlite")) });
    try {
      await second.status("in", /another broker or Node-RED process is using it/);
      await red.reset([]);
      await until(async () => (await second.post("/in", "a")).status === 202);
    } finally {
      await second.stop();
    }
  });

  it("names a wrong setting of the broker on its ports, and refuses their messages", async () => {
    await red.reset([f.broker({ retention: "a week" }), ...flow("").slice(1)]);
    await red.status("in", /^broker: retention: must be a number/);
    assert.equal((await red.post("/in", "a")).status, 503);
  });

  describe("An error of the store that no sender meets", () => {
    it("is logged once, while deliveries go on", async () => {
      const broker = f.broker({ retention: 0 });
      await red.reset([broker, ...f.sink("out")]);
      await red.api("ports");
      const db = new Database(red.path(broker.path));
      db.exec("CREATE TRIGGER keep BEFORE DELETE ON messages BEGIN SELECT RAISE(ABORT, 'kept for the audit'); END");
      db.close();
      for (const payload of [1, 2, 3]) {
        red.send("out", { payload });
        await red.seen("out.out", payload);
        await afterPruning(red);
      }
      assert.deepEqual(payloads(await red.seenAtRest("out.out", 3)), [1, 2, 3]);
      await red.logged(/The store cannot be pruned: .*kept for the audit/);
      assert.equal(red.log.match(/kept for the audit/g).length, 1);
    });
  });
});
