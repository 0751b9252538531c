const assert = require("node:assert/strict");
const fs = require("node:fs");
const { copyStore } = require("../../dist/store/copy.js");
const { addressOf } = require("../../dist/store/postgres/address.js");
const f = require("../support/flows.js");
const { atRest } = require("../support/rest.js");
const { payloads } = require("../support/suite.js");
const { describeOnPostgres } = require("./support.js");

const flow = (broker, retryRule = "quick") => [f.broker(broker), ...f.sink("out", { retryRule })];
const at = (connection) => ({ store: "postgres", connection });

/** All that a port has delivered, once it has delivered something and its instance has come to rest. */
async function deliveredBy(red, port = "out") {
  await red.seen(`${port}.out`);
  await atRest(red);
  return payloads(red.probes[`${port}.out`]);
}

describeOnPostgres("A broker that moves to or from PostgreSQL", (on) => {
  async function startWithBacklog(broker, options) {
    const red = await on.nodeRed(flow(broker, "missing"), options);
    red.send("out", { payload: "waiting" });
    await red.messages({ state: "queued" });
    return red;
  }

  it("waits for its file to be copied, and then goes on by itself", async () => {
    const red = await startWithBacklog({ path: "esb.sqlite" });
    await red.deploy(flow(at(on.url)));
    await red.status("out", /esb\.sqlite, has 1 unfinished message.*esb-copy-store/);
    await copyStore(red.path("esb.sqlite"), addressOf(on.url));
    assert.deepEqual(await deliveredBy(red), ["waiting"]);
  });

  it("keeps no password, stays for a database that it cannot read, and knows its own under another address", async () => {
    await on.query("CREATE ROLE clerk SUPERUSER LOGIN PASSWORD 'first-secret'");
    const as = (password, url = on.url) => ({ env: { URL: url.replace("esb@", `clerk:${password}@`) } });
    const first = await startWithBacklog(at("${URL}"), as("first-secret"));
    await first.stop();
    const { userDir } = first;
    const files = fs.readdirSync(userDir, { withFileTypes: true }).filter((entry) => entry.isFile());
    const kept = files.map(({ name }) => fs.readFileSync(first.path(name), "utf8")).join();
    assert.doesNotMatch(kept, /first-secret/);

    const second = await on.nodeRed(flow(at("${URL}")), { userDir, env: { URL: on.postgres.newStoreUrl() } });
    await second.status("out", /former store, PostgreSQL at .* may have unfinished messages/);
    await second.stop();

    await on.query("ALTER ROLE clerk PASSWORD 'second-secret'");
    const third = await on.nodeRed(flow(at("${URL}")), { userDir, ...as("second-secret", (await on.proxy()).url) });
    assert.deepEqual(await deliveredBy(third), ["waiting"]);
  });

  it("runs beside one whose URL differs only in the user, after whom its database is named", async () => {
    const users = ["north", "south"];
    for (const user of users) {
      await on.query(`CREATE ROLE ${user} LOGIN PASSWORD 'secret'`);
      await on.query(`CREATE DATABASE ${user} OWNER ${user}`);
    }
    const site = (user) => [
      f.broker({ id: user, ...at(`postgres://${user}:secret@${new URL(on.url).host}`) }),
      ...f.sink(`${user}-out`, { broker: user }),
    ];
    const red = await on.nodeRed(users.flatMap(site));
    assert.doesNotMatch(red.log, /already uses/);
    for (const user of users) {
      red.send(`${user}-out`, { payload: user });
      assert.deepEqual(await deliveredBy(red, `${user}-out`), [user]);
    }
  });

  it("moves once another instance has finished the messages", async () => {
    const red = await startWithBacklog(at(on.url));
    await red.deploy(flow({}));
    await red.status("out", /has 1 unfinished message/);
    const other = await on.nodeRed(flow(at(on.url)));
    await red.status("out", /^ready/);
    red.send("out", { payload: "new" });
    assert.deepEqual([await deliveredBy(other), await deliveredBy(red)], [["waiting"], ["new"]]);
  });
});
