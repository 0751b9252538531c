const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const Database = require("better-sqlite3");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeAgainstModel } = require("./against-model.js");
const { describeConformance } = require("./conformance.js");
const { Handle, insert, settle } = require("./operations.js");

const newPath = () => path.join(scratchFolder(), "esb.sqlite");

describe("The SQLite store", () => {
  function newStore() {
    const file = newPath();
    return { open: () => sqliteDriver(file) };
  }
  describeConformance(newStore);
  describeAgainstModel(newStore);

  describe("and its file", () => {
    let file;
    const drivers = [];
    const open = (at = file) => new Handle(drivers[drivers.push(sqliteDriver(at)) - 1]);
    beforeEach(() => (file = newPath()));
    afterEach(() => Promise.all(drivers.splice(0).map((driver) => driver.close())));

    async function makeStore() {
      const s = open();
      await s.write(insert("a"));
      await s.driver.close();
    }

    async function assertRefusedUntouched(cause) {
      const before = fs.readFileSync(file);
      await assert.rejects(
        open().write(insert("b")),
        (error) => error.message.includes(file) && cause.test(error.message),
      );
      assert.ok(before.equals(fs.readFileSync(file)));
    }

    it("makes a new file, and its folders, for its owner's eyes only", async () => {
      const deep = path.join(path.dirname(file), "a/b/esb.sqlite");
      await open(deep).write(insert("a"));
      for (const each of [deep, `${deep}-wal`]) assert.equal(fs.statSync(each).mode & 0o077, 0);
    });

    it("keeps a shared body once, until the last message that has it is gone", async () => {
      const s = open();
      const [a] = await s.claim({}, insert("a"));
      await s.write([settle(a, "done"), insert("b", { body: a.body, parentsBodyLength: a.body.length })]);
      const db = new Database(file, { readonly: true });
      const bodies = db.prepare("SELECT count(*) FROM bodies").pluck();
      const counts = [bodies.get()];
      for (const id of "ab") {
        await s.write({ op: "delete", id });
        counts.push(bodies.get());
      }
      db.close();
      assert.deepEqual(counts, [1, 1, 0]);
    });

    it("gives each message its own bytes when one that is claimed with it has lost its body", async () => {
      const s = open();
      await s.write(insert("a"), insert("b"));
      new Database(file).exec("DELETE FROM bodies WHERE position = 1").close();
      assert.deepEqual(
        (await s.claim()).map(({ meta, body }) => `${meta}, ${body}`),
        ["meta a, ", "meta b, body b"],
      );
    });

    it("refuses a newer format, untouched", async () => {
      await makeStore();
      new Database(file).exec("PRAGMA user_version = 999").close();
      await assertRefusedUntouched(/newer release/);
    });

    it("refuses another program's database, untouched", async () => {
      new Database(file).exec("CREATE TABLE readings (value)").close();
      await assertRefusedUntouched(/another program's/);
    });

    it("refuses a file that is no database, untouched", async () => {
      fs.writeFileSync(file, "id,name\n".repeat(100));
      await assertRefusedUntouched(/not a database/);
    });

    it("refuses a store that was cut short, untouched", async () => {
      await makeStore();
      fs.truncateSync(file, 3 * 8192);
      await assertRefusedUntouched(/malformed/);
    });

    it("names a path that cannot be written, and works once it can", async () => {
      const below = path.join(file, "esb.sqlite");
      fs.writeFileSync(file, "");
      const s = open(below);
      await assert.rejects(s.write(insert("a")), (error) => error.message.startsWith(`cannot use ${below}: E`));
      fs.rmSync(file);
      await s.write(insert("a"));
    });

    it("refuses a second owner, by any name, without disturbing the first one's claims", async () => {
      const first = open();
      await first.claim({}, insert("a"));
      fs.symlinkSync(file, `${file}.link`);
      const second = open(`${file}.link`);
      await assert.rejects(second.counts(), /another broker or Node-RED process/);
      assert.equal(await first.stateOf("a"), "active");
      await first.driver.close();
      assert.equal(await second.stateOf("a"), "queued");
    });

    it("waits for another connection that holds a lock for 200 ms", async () => {
      const s = open();
      await s.write(insert("a"));
      const other = new Database(file).exec("BEGIN IMMEDIATE");
      let released = false;
      setTimeout(() => (released = !other.exec("COMMIT").close().open), 200);
      await s.write(insert("b"));
      assert.ok(released);
    });

    it("has all that was answered when its process is killed", async () => {
      const script = `
        const { Handle, insert } = require(${JSON.stringify(require.resolve("./operations.js"))});
        const { sqliteDriver } = require(${JSON.stringify(require.resolve("../../dist/store/sqlite/driver.js"))});
        new Handle(sqliteDriver(process.argv[1])).claim({ limit: 1 }, insert("a"), insert("b"))
          .then(() => process.kill(process.pid, "SIGKILL"));`;
      await once(spawn(process.execPath, ["-e", script, file], { stdio: "inherit" }), "exit");
      const claimed = await open().claim();
      assert.deepEqual(
        claimed.map(({ id, crashes }) => `${id} ${crashes}`),
        ["a 1", "b 0"],
      );
    });
  });
});
