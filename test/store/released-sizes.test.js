const assert = require("node:assert/strict");
const { addressOf } = require("../../dist/store/postgres/address.js");
const { postgresDriver } = require("../../dist/store/postgres/driver.js");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { newDatabase } = require("../support/postgres.js");
const { copyReleasedSqlite, releasedContents, restoreReleasedPostgres } = require("../support/released-stores.js");
const { scratchFolder } = require("../support/scratch.js");

const FINISHED = new Set(["done", "failed", "terminated"]);

describe("The sizes in a store of release 0.1.0", () => {
  let driver, postgres;
  afterEach(() => driver?.close().finally(() => postgres?.stop()));

  async function assertAllCounts(kind) {
    const prune = async (maxBytes) => {
      while ((await driver.prune({ now: 0, finishedBefore: 0, maxBytes })).more);
    };
    const stored = async () =>
      (await Promise.all(releasedContents(kind).messages.map(({ id }) => driver.message(id)))).filter(Boolean);
    const finishedBytes = async () =>
      (await stored()).reduce((sum, { state, size }) => sum + (FINISHED.has(state) ? size : 0), 0);
    await prune(1e12);
    const all = await stored();
    for (const { id, size, meta, failure } of all) {
      const texts = [failure ?? [], await driver.history(id)].flat().map((each) => JSON.stringify(each));
      assert.equal(size, 300 + 2 * meta.length + (await driver.body(id)).length + Buffer.byteLength(texts.join("")));
    }
    const total = await finishedBytes();
    await prune(total);
    assert.equal((await stored()).length, all.length);
    await prune(total - 1);
    assert.equal((await stored()).length, all.length - 1);
  }

  it("come to count all that a message stores (SQLite)", async () => {
    driver = sqliteDriver(copyReleasedSqlite(scratchFolder()));
    await assertAllCounts("sqlite");
  });

  it("come to count all that a message stores (PostgreSQL)", async function () {
    postgres = await newDatabase(this);
    driver = postgresDriver(addressOf(await restoreReleasedPostgres(postgres)), { changed() {}, signal() {} });
    await assertAllCounts("postgres");
  });
});
