const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const path = require("node:path");
const Database = require("better-sqlite3");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { copyReleasedSqlite } = require("../support/released-stores.js");
const { scratchFolder } = require("../support/scratch.js");
const { upTo } = require("../support/suite.js");
const { Handle, change, failure, insert, put } = require("./operations.js");

const MIB = 2 ** 20;
const filled = (text, bytes) => Buffer.alloc(bytes, `${text} `);

describe("The SQLite file, after pruning,", () => {
  let file, s;
  beforeEach(() => (file = path.join(scratchFolder(), "esb.sqlite")));
  afterEach(() => s.driver.close());

  const open = () => (s = new Handle(sqliteDriver(file)));
  const prune = () => s.driver.prune({ now: s.now, finishedBefore: s.now, maxBytes: 1e12 });
  // Another process reads it, because closing a file drops this one's locks on it.
  const holds = (text) =>
    execFileSync("sh", ["-c", `cat "$0" "$0-wal" 2>/dev/null; :`, file], { maxBuffer: 1e9 }).includes(text);
  const mebibytes = async () => (await s.driver.size()) / MIB;

  /** As the broker does: again for as long as there is more, or something has been put off. Gives the number of calls. */
  async function pruneAll() {
    for (let calls = 1; ; calls++) {
      const { more, nextExpiry } = await prune();
      if (!more && nextExpiry !== s.now) return calls;
    }
  }

  const large = (text, count, state) =>
    upTo(count).map((n) => insert(`${text}${n}`.toUpperCase(), { queue: 9, state, body: filled(text, MIB) }));

  async function assertKept(count) {
    for (const n of upTo(count)) assert.ok(filled("kept", MIB).equals(await s.driver.body(`KEPT${n}`)));
    await s.driver.close();
    const db = new Database(file);
    assert.equal(db.pragma("integrity_check", { simple: true }), "ok");
    db.close();
  }

  /** A store of release 0.1.0 with waiting messages of a mebibyte, and free pages as that release leaves them. */
  function releasedStore(waiting, pruned) {
    file = copyReleasedSqlite(scratchFolder());
    const db = new Database(file).exec("BEGIN");
    const addBody = db.prepare("INSERT INTO bodies VALUES (?, ?)");
    const addMessage = db.prepare(`INSERT INTO messages
      VALUES (?, ?, 9, 2, NULL, NULL, NULL, 0, NULL, 0, 0, 0, 0, ${MIB}, 1, 1, NULL, NULL, NULL, NULL, x'80')`);
    // The start of a body lies in a page that it may share with one that stays, and that only a rewrite wipes.
    for (const n of upTo(pruned)) addBody.run(2000 + n, filled("secret", MIB).fill(" ", 0, 8192));
    for (const n of upTo(waiting)) {
      addBody.run(1000 + n, filled("kept", MIB));
      addMessage.run(1000 + n, `KEPT${n}`);
    }
    db.exec(`INSERT INTO counts VALUES (9, 2, '', ${waiting}, ${waiting * MIB}); COMMIT`);
    db.exec("DELETE FROM bodies WHERE position >= 2000").close();
    assert.ok(holds("secret"));
  }

  it("shrinks in steps to what is left, also where that lies at its end, and goes on after a restart", async () => {
    await open().write(large("secret", 50, "done"), large("kept", 20, "queued"));
    while ((await s.driver.counts()).length > 1) await prune();
    await s.driver.close();
    open();
    assert.ok((await pruneAll()) > 1);
    assert.ok((await mebibytes()) < 24);
    assert.ok(!holds("secret"));
    await assertKept(20);
  });

  it("loses the large documents of a discarded split a few at a time", async () => {
    await open().write(large("secret", 20, "staged").map((each) => ({ ...each, parent: "p" })));
    await s.write({ op: "discard", queue: 9, parent: "p" });
    assert.ok(await s.driver.body("SECRET19"));
    await pruneAll();
    assert.ok(!holds("secret"));
  });

  it("has no stray copy of what was pruned from among messages that stay, once it is closed", async () => {
    open();
    const padded = (text, n) => text.padEnd(20 + ((n * 7919) % 1400));
    for (const round of upTo(60)) {
      const numbers = upTo(100).map((n) => round * 100 + n);
      const wordOf = (n) => (n % 10 ? "secret" : "kept");
      const units = numbers.map((n) => [
        insert(`m${n}`, { body: Buffer.from(padded(wordOf(n), n)), terms: [`${(n * 7919) % 997}${wordOf(n)}`] }),
        put(`${(n * 7919) % 9973}${wordOf(n)}`, "v", { expires: n % 10 ? s.now : undefined }),
        change(`m${n}`, "queued", n % 10 ? "failed" : "suspended", {
          failure: failure("transport", { detail: padded(wordOf(n), n + 1) }),
          history: { at: 1, event: "failed", note: padded(wordOf(n), n + 2) },
        }),
      ]);
      await s.write(...units);
      if (round % 20 === 19) while ((await prune()).more);
    }
    assert.equal((await s.listIds()).length, 600);
    await s.driver.close();
    assert.ok(holds("kept") && !holds("secret"));
  });

  it("does not wait for a reader to empty its log, and empties it once that has gone", async () => {
    await open().write(large("secret", 1, "done"));
    const reader = new Database(file, { readonly: true }).exec("BEGIN; SELECT count(*) FROM messages");
    while ((await prune()).more);
    assert.equal((await prune()).nextExpiry, s.now);
    await s.write(large("kept", 1, "queued"));
    reader.close();
    await pruneAll();
    assert.ok(!holds("secret"));
    await assertKept(1);
  });

  it("is rewritten at the start if it is of release 0.1.0 and of modest size", async () => {
    releasedStore(20, 5);
    await open().counts();
    assert.ok((await mebibytes()) < 22);
    assert.ok(!holds("secret"));
    await assertKept(20);
  });

  it("is rewritten at the start if it is of release 0.1.0, large and mostly free", async () => {
    releasedStore(66, 70);
    await open().counts();
    assert.ok((await mebibytes()) < 68);
    await assertKept(66);
  });

  it("has its free pages wiped in steps if it is of release 0.1.0, large and mostly in use, and shrinks once it is not", async () => {
    releasedStore(66, 10);
    await open().counts();
    assert.ok(holds("secret"));
    await prune();
    await s.driver.close();
    open();
    assert.ok((await pruneAll()) > 3);
    assert.ok(!holds("secret"));
    assert.ok((await mebibytes()) < 77);
    await s.write(upTo(64).map((n) => change(`KEPT${n + 2}`, "queued", "done", { queue: 9 })));
    await pruneAll();
    assert.ok((await mebibytes()) < 3);
    await assertKept(2);
  });
});
