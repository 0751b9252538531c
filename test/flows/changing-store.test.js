const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, payloads } = require("../support/suite.js");
const { QUICK_START } = require("./support.js");

/** While it is `held`, the send port keeps its messages for want of its retry rule. */
const flow = (broker, { held } = {}) => [
  broker,
  ...f.httpPort("in", { broker: broker.id }, "out"),
  ...f.sink("out", { broker: broker.id, retryRule: held ? "missing" : "quick" }),
];
const post = async (red, text) => (await red.post("/in", text)).status;

async function leaveWaiting(red, text = "waiting", count = 1) {
  assert.equal(await post(red, text), 202);
  await red.messages({ port: "out", state: "queued" }, count);
}

/** Gives the code that confirms leaving the messages. */
async function assertRefuses(red, why = /former store, .*, has 1 unfinished message\./) {
  assert.equal(await post(red, "refused"), 503);
  const { text, fill } = await red.status("out", why);
  assert.equal(fill, "red");
  return /leaveStore to (\w+)/.exec(text)[1];
}

async function assertDelivers(red, ...expected) {
  assert.equal(await post(red, "new"), 202);
  const delivered = payloads(await red.seenAtRest("out.out", expected.length + 1));
  assert.deepEqual(delivered.sort(), [...expected, "new"].sort());
}

describeFlows(
  "A broker whose store is changed",
  (red) => {
    it("refuses messages until it is changed back, and then delivers those that were waiting", async () => {
      const first = f.broker();
      await red.reset(flow(first, { held: true }));
      await leaveWaiting(red);
      await red.deploy(flow(f.broker()), "nodes");
      await assertRefuses(red);
      await red.deploy(flow(first));
      await assertDelivers(red, "waiting");
    });

    it("moves once that is confirmed, and asks again the next time", async () => {
      const [first, second] = [f.broker(), f.broker()];
      await red.reset(flow(first, { held: true }));
      await leaveWaiting(red);
      await red.deploy(flow({ ...second, leaveStore: "yes" }));
      const leaveStore = await assertRefuses(red);
      await red.deploy(flow({ ...second, leaveStore }));
      await assertDelivers(red);
      await red.messages({ port: "out", state: "done" });

      await red.deploy(flow({ ...first, leaveStore }, { held: true }));
      await red.messages({ port: "out", state: "queued" });
      await red.deploy(flow({ ...second, leaveStore }));
      await assertRefuses(red);
    });

    it("moves at once from a store that has only history", async () => {
      await red.reset(flow(f.broker()));
      await post(red, "earlier");
      await red.messages({ state: "done" }, 2);
      await red.deploy(flow(f.broker()));
      await assertDelivers(red, "earlier");
    });

    it("is held too when a new broker node has replaced it, even in a later deploy", async () => {
      const first = f.broker();
      await red.reset(flow(first, { held: true }));
      await leaveWaiting(red);
      await red.deploy([]);
      await red.logged(/The broker was deleted.* keeps 1 unfinished message/);
      await red.deploy(flow(f.broker({ id: "new" })));
      await assertRefuses(red);
      await red.deploy(flow({ ...first, id: "new" }));
      await assertDelivers(red, "waiting");
    });

    it("does not hold up a new broker with other ports", async () => {
      await red.reset([f.broker(), f.sendPort("old", {})]);
      red.send("old", { payload: "waiting" });
      await red.messages({});
      await red.deploy(flow(f.broker({ id: "new" })));
      await assertDelivers(red);
    });

    it("is refused a store that another broker has", async () => {
      const first = f.broker();
      await red.reset([first, ...flow({ ...first, id: "second" })]);
      assert.equal(await post(red, "refused"), 503);
      await red.status("out", /already uses/);
    });
  },
  ["SQLite", "PostgreSQL"],
  QUICK_START,
);

describe("A broker's file over a restart", () => {
  let red;
  afterEach(() => red.stop());

  async function startWithBacklog(path, options) {
    red = await NodeRed.start({ ...QUICK_START, flows: flow(f.broker({ path }), { held: true }), ...options });
    await leaveWaiting(red);
  }
  async function restart(path, options) {
    await red.stop();
    red = await NodeRed.start({ ...QUICK_START, flows: flow(f.broker({ path })), userDir: red.userDir, ...options });
  }

  it("is not left for a changed variable, even after a kill, until the file has been moved", async () => {
    await startWithBacklog("${FILE}", { env: { FILE: "a.sqlite" } });
    await red.kill();
    await restart("${FILE}", { env: { FILE: "b.sqlite" } });
    await assertRefuses(red, /a\.sqlite, has 1 unfinished message\..*move that file/);
    await red.stop();
    assert.equal(fs.existsSync(red.path("b.sqlite")), false);
    fs.renameSync(red.path("a.sqlite"), red.path("b.sqlite"));
    await red.start();
    await assertDelivers(red, "waiting");
  });

  it("is left as confirmed although Node-RED cannot write its runtime settings", async () => {
    await startWithBacklog("a.sqlite");
    await restart("b.sqlite");
    const leaveStore = await assertRefuses(red);
    // Node-RED writes a file under this name before it renames it.
    fs.mkdirSync(red.path(".config.runtime.json.$$$"));
    await red.deploy(flow(f.broker({ path: "b.sqlite", leaveStore })));
    await assertDelivers(red);
    await red.logged(/cannot note which store/);
  });

  it("is not taken as moved without the log that a crash has left beside it", async () => {
    await startWithBacklog("a.sqlite");
    await red.deploy(flow(f.broker({ path: "a.sqlite" }), { held: true }));
    await leaveWaiting(red, "later", 2);
    await red.kill();
    fs.renameSync(red.path("a.sqlite"), red.path("b.sqlite"));
    await restart("b.sqlite");
    await assertRefuses(red, /without its -wal file/);
    fs.renameSync(red.path("a.sqlite-wal"), red.path("b.sqlite-wal"));
    await restart("b.sqlite");
    await assertDelivers(red, "waiting", "later");
  });

  it("is not left for a copy that lacks a message, nor while it is missing", async () => {
    await startWithBacklog("a.sqlite");
    await red.deploy([]);
    fs.copyFileSync(red.path("a.sqlite"), red.path("early.sqlite"));
    await red.deploy(flow(f.broker({ path: "a.sqlite" }), { held: true }));
    await leaveWaiting(red, "later", 2);
    await red.deploy(flow(f.broker({ path: "early.sqlite" })));
    await assertRefuses(red, /has 2 unfinished messages/);

    fs.renameSync(red.path("a.sqlite"), red.path("away.sqlite"));
    await red.deploy(flow(f.broker({ path: "empty.sqlite" })));
    await assertRefuses(red, /a\.sqlite, may have unfinished messages.*the file is not there/);

    fs.copyFileSync(red.path("away.sqlite"), red.path("a.sqlite"));
    await red.deploy(flow(f.broker({ path: "away.sqlite" })));
    await assertDelivers(red, "waiting", "later");
  });

  it("is found in a user folder that has moved, and by another way to it", async () => {
    await startWithBacklog("a.sqlite");
    await red.stop();
    const userDir = `${scratchFolder()}/moved`;
    fs.renameSync(red.userDir, userDir);
    fs.symlinkSync(userDir, `${userDir}/link`);
    await restart(`${userDir}/link/a.sqlite`, { userDir });
    await assertDelivers(red, "waiting");
  });

  it("is not left where release 0.1.0 made it, in a folder named like a variable", async () => {
    await startWithBacklog("earlier/a.sqlite");
    await red.stop();
    fs.renameSync(red.path("earlier"), red.path("${DATA}"));
    for (const file of fs.readdirSync(red.userDir)) if (file.startsWith(".config.runtime")) fs.rmSync(red.path(file));
    await restart("${DATA}/a.sqlite", { env: { DATA: "data" } });
    await assertRefuses(red);
    await red.deploy(flow(f.broker({ path: "$${DATA}/a.sqlite" })));
    await assertDelivers(red, "waiting");
  });

  describe("on FlowFuse", () => {
    const settings = `${QUICK_START.settings} flowforge: { projectID: "project" }`;

    it("is made in the folder that outlives the container", async () => {
      const [first, second] = [scratchFolder(), scratchFolder()];
      fs.mkdirSync(`${first}/storage`);
      await startWithBacklog("", { settings, userDir: first });
      await red.stop();
      fs.renameSync(`${first}/storage`, `${second}/storage`);
      await restart("", { settings, userDir: second });
      await assertDelivers(red, "waiting");
    });

    it("stays where it is if it exists, with a warning", async () => {
      await startWithBacklog("");
      fs.mkdirSync(red.path("storage"));
      await restart("", { settings });
      await assertDelivers(red, "waiting");
      await red.logged(/FlowFuse keeps only the folder "storage"/);
      assert.deepEqual(fs.readdirSync(red.path("storage")), []);
    });
  });
});
