const assert = require("node:assert/strict");
const { addressOf } = require("../../dist/store/postgres/address.js");
const { postgresDriver } = require("../../dist/store/postgres/driver.js");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { restoreReleasedPostgres } = require("../support/released-stores.js");
const { until } = require("../support/wait.js");
const { describeOnOwnServer } = require("./support.js");

function define(on) {
  before(() => on.postgres.query("CREATE PUBLICATION everything FOR ALL TABLES"));

  const stores = {
    "a new store": () => on.url,
    "a store of release 0.1.0": () => restoreReleasedPostgres(on.postgres),
  };
  for (const [store, make] of Object.entries(stores)) {
    it(`delivers from ${store}, and prunes it`, async () => {
      on.url = await make();
      const server = await startHttpServer();
      on.atEnd(() => server.close());
      const red = await on.nodeRed([
        f.broker({ store: "postgres", connection: on.url, retention: 0 }),
        ...f.httpPort("in", {}, "out"),
        f.sendPort("out", { transport: "http", url: server.url }),
      ]);
      for (const n of [1, 2, 3]) assert.equal((await red.post("/in", { n })).status, 202);
      await until(() => server.requests.length === 3);
      await red.messages({ port: "out" }, 0);
      await red.messages({ state: "done" }, 0);
      await red.atRest();
      assert.deepEqual(server.requests.map(({ text }) => JSON.parse(text).n).toSorted(), [1, 2, 3]);
    });
  }

  it("has no table whose rows the publication could not identify", async () => {
    await on.instance().counts();
    const tables = await on.query(`SELECT relname FROM pg_class c
      WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND relreplident <> 'f'
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`);
    assert.deepEqual(tables, []);
  });

  it("reports a failure of the work that the driver does by itself", async () => {
    const reports = [];
    const listener = { changed() {}, signal() {}, failed: (task, cause) => reports.push(`${task}: ${cause}`) };
    const driver = postgresDriver(addressOf(on.url), listener, { leaseMs: 400 });
    on.atEnd(() => driver.close());
    await driver.counts();
    for (const [table, report] of [
      ["signals", /hear other instances.*replica identity/],
      ["leases", /renew its lease.*replica identity/],
    ]) {
      await on.query(`ALTER TABLE ${table} REPLICA IDENTITY NOTHING`);
      await until(() => reports.some((each) => report.test(each)), String(report), 10_000);
    }
  });
}

describeOnOwnServer("A PostgreSQL database with a publication of all tables", define, { wal_level: "logical" });
