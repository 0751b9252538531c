const assert = require("node:assert/strict");
const path = require("node:path");
const Database = require("better-sqlite3");
const { copyStore } = require("../../dist/store/copy.js");
const { addressOf } = require("../../dist/store/postgres/address.js");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { Handle, change, failure, idsOf, insert, put } = require("../store/operations.js");
const { scratchFolder } = require("../support/scratch.js");
const { upTo } = require("../support/suite.js");
const { describeOnPostgres } = require("./support.js");

describeOnPostgres("A store that is copied to PostgreSQL", (on) => {
  it("goes on with a release that was unfinished, and with counting equal failures", async () => {
    const file = path.join(scratchFolder(), "esb.sqlite");
    const source = new Handle(sqliteDriver(file));
    const parts = upTo(2500).map((n) => insert(`m${n}`, { state: "staged", parent: "p" }));
    const fails = (at) =>
      change("a", "suspended", "suspended", { history: { at, event: "x", failure: failure("transport") } });
    await source.write(insert("a", { state: "suspended" }), fails(1), fails(2), parts);
    await source.write({ op: "release", queue: 1, parent: "p" });
    await source.driver.close();

    await copyStore(file, addressOf(on.url));
    const s = on.instance();
    await s.write(fails(3));
    assert.deepEqual(await s.driver.history("a"), [{ ...fails(3).history, count: 3, firstAt: 1 }]);
    let supply;
    do supply = await s.supply({ limit: 9999 });
    while (!supply.drained);
    assert.deepEqual(idsOf(supply.messages), idsOf(parts));
  });

  // The copy goes by a list of tables, and PostgreSQL ignores a column that it does not know.
  it("leaves no table or column behind but those that say how SQLite keeps its file", async () => {
    const file = path.join(scratchFolder(), "esb.sqlite");
    const source = new Handle(sqliteDriver(file));
    const parts = upTo(2500).map((n) => insert(`m${n}`, { state: "staged", parent: "p" }));
    await source.write(insert("a", { terms: ["t"] }), put("key", "value"), parts);
    await source.write(change("a", "queued", "done", { history: { at: 1, event: "x" } }));
    await source.write({ op: "release", queue: 1, parent: "p" });
    await source.driver.close();
    await copyStore(file, addressOf(on.url));

    const db = new Database(file, { readonly: true });
    on.atEnd(() => db.close());
    const left = [];
    for (const table of db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all()) {
      const [{ exists }] = await on.query(`SELECT to_regclass('${table}') IS NOT NULL AS exists`);
      const [row] = exists ? await on.query(`SELECT * FROM ${table} LIMIT 1`) : [];
      const columns = db.pragma(`table_info(${table})`).map(({ name }) => name);
      left.push(...(row ? columns.filter((name) => !(name in row)).map((name) => `${table}.${name}`) : [table]));
    }
    assert.deepEqual(left.toSorted(), ["messages.body_at", "terms.bucket", "unwiped"]);
  });
});
