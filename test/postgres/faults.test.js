const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { addressOf } = require("../../dist/store/postgres/address.js");
const { Session } = require("../../dist/store/postgres/session.js");
const { NOW, demand, idsOf, insert, settle } = require("../store/operations.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { makeCertificate } = require("../support/certificate.js");
const { describeOnOwnServer } = require("./support.js");

const CARELESS_SERVER = { synchronous_commit: "off", default_transaction_isolation: "serializable" };

function define(on) {
  /** Makes writes to queue 1 wait inside their transaction, until `release`. */
  async function holdWrites() {
    const holder = await on.postgres.connect(on.url);
    on.atEnd(() => holder.end());
    await holder.query("SELECT pg_advisory_lock(lock_class(), 1)");
    const waiting = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
    return {
      reached: () => until(async () => (await holder.query(waiting)).rowCount > 0),
      release: () => holder.query("SELECT pg_advisory_unlock_all()"),
    };
  }

  /** Has a batch committed while its answer is lost. `then` is what happens to the link. */
  async function loseAnswer(then) {
    const proxy = await on.proxy();
    const s = on.instance({ url: proxy.url });
    const [a] = await s.claim({}, insert("a"), insert("kept"));
    const units = [[settle(a, "done"), insert("b")], [insert("a")]].map((operations) => ({ operations }));
    const batch = { now: NOW, units, demands: [demand()] };
    const held = await holdWrites();
    const applying = s.driver.apply(batch);
    await held.reached();
    proxy.stall();
    await held.release();
    await until(async () => (await on.query("SELECT FROM messages WHERE id = 'b' AND state = 4")).length > 0);
    then(proxy);
    return { s, proxy, batch, applying };
  }

  async function assertAppliedOnce(s, { refusals, supplies }) {
    assert.deepEqual(refusals, [[1, { kind: "conflict", operation: 0 }]]);
    assert.deepEqual(
      supplies[0].messages.map(({ id, crashes }) => [id, crashes]),
      [["b", 0]],
    );
    await s.write(settle({ id: "kept", claim: 1 }, "done"), settle(supplies[0].messages[0], "done"));
    assert.deepEqual(await s.counts(), { "1 done undefined": 3 });
  }

  it("finds out that a commit whose answer was lost was applied, and gives its outcome and its claims", async () => {
    const { s, applying } = await loseAnswer((proxy) => [proxy.cut(), proxy.resume()]);
    await assertAppliedOnce(s, await applying);
  });

  it("does so too when the units come again after the database has been away", async () => {
    const { s, proxy, batch, applying } = await loseAnswer((each) => each.refuse());
    await assert.rejects(applying, /cannot use PostgreSQL at 127/);
    proxy.resume();
    await assertAppliedOnce(s, await s.driver.apply(batch));
  });

  it("applies once a batch that the server ended before it committed", async () => {
    const s = on.instance();
    await s.write();
    const held = await holdWrites();
    const claiming = s.claim({}, insert("a"));
    await held.reached();
    await on.query("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted");
    await held.release();
    assert.deepEqual(idsOf(await claiming), ["a"]);
  });

  it("fails every call while the link is stalled, and works again afterwards", async () => {
    const proxy = await on.proxy();
    const s = on.instance({ url: proxy.url });
    await Promise.all([s.write(insert("a")), s.counts(), s.listIds()]);
    proxy.stall();
    const calls = [s.write(insert("b")), s.counts(), s.counts(), s.listIds()];
    await Promise.all(calls.map((call) => assert.rejects(call, /does not answer|timeout/)));
    proxy.resume();
    await until(() => s.apply([insert("c")]));
    await s.assertCountsEqualScan();
  });

  it("waits for a statement that is silent for long because the server is at work", async () => {
    const session = await Session.open(addressOf(on.url));
    on.atEnd(() => session.close());
    assert.deepEqual(await session.query("SELECT 1 AS one FROM pg_sleep(4.5)"), [{ one: 1 }]);
  });

  it("has the server end a transaction that an instance leaves open, so that others can start", async () => {
    const address = addressOf(on.url);
    const frozen = await Session.open(address);
    await frozen.script(`BEGIN; SELECT pg_advisory_xact_lock(${0x45534231}, hashtext('${address.schema}'))`);
    await on.instance().write(insert("a"));
    assert.match((await until(() => frozen.fault)).message, /idle-in-transaction/);
  });

  it("names the cause while the server is down, and has all that it answered after a crash", async () => {
    const s = on.instance();
    await s.write(insert("a"));
    await on.postgres.stop({ crash: true });
    await assert.rejects(s.write(insert("b")), /cannot use PostgreSQL at .*\(schema store_\d+\): .*ECONNREFUSED/);
    await on.postgres.start();
    assert.deepEqual(await s.claimIds({}, insert("c")), ["a", "c"]);
  });

  it("runs again what it had finished, after a failover to a standby that lacks the outcome", async () => {
    const s = on.instance();
    const [a, retried, kept] = await s.claim({}, insert("a", { lane: "x" }), insert("retried"), insert("kept"));
    const [{ data_directory: data }] = await on.query("SHOW data_directory");
    const standby = path.join(scratchFolder(), "data");
    await on.postgres.stop();
    execFileSync("cp", ["-Rp", data, standby]);
    await on.postgres.start();
    assert.deepEqual(await s.claimIds({}, settle(a, "done"), settle(retried, "queued")), ["retried"]);

    await on.postgres.stop();
    fs.rmSync(data, { recursive: true });
    fs.renameSync(standby, data);
    await on.postgres.start();
    assert.deepEqual(await s.claimIds({}, insert("behind", { lane: "x" })), ["a", "retried"]);
    await s.write(settle(kept, "done"));
    assert.equal(await s.stateOf("kept"), "done");
  });

  it("commits synchronously although the server's default is not to", async () => {
    const session = await Session.open(addressOf(on.url));
    on.atEnd(() => session.close());
    assert.deepEqual(await session.query("SHOW synchronous_commit"), [{ synchronous_commit: "on" }]);
  });

  it("refuses a newer store, and a schema with another program's tables, untouched", async () => {
    await on.instance().write(insert("a"));
    await on.query("UPDATE esb_format SET version = 999");
    await assert.rejects(on.instance().write(insert("b")), /newer release/);
    assert.deepEqual(await on.query("SELECT id FROM messages"), [{ id: "a" }]);

    await on.query("CREATE SCHEMA shop; CREATE TABLE shop.messages (text text)");
    await assert.rejects(on.instance({ url: `${on.postgres.url}?schema=shop` }).counts(), /another program's/);
    assert.equal((await on.query("SELECT FROM pg_tables WHERE schemaname = 'shop'")).length, 1);
  });

  it("refuses a database that cannot hold every text", async () => {
    await on.query("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    await assert.rejects(on.instance({ url: on.url.replace("/postgres?", "/latin?") }).counts(), /encoding is LATIN1/);
  });

  it("works for a user with any password who owns only the schema, and never shows a password", async () => {
    const password = "p@ss/w#rd? %41+é&=";
    await on.query(`CREATE USER plain PASSWORD '${password}'; CREATE SCHEMA given AUTHORIZATION plain`);
    const url = `${on.postgres.url.replace("esb@", "plain@")}?schema=given`;
    const s = on.instance({ url, password });
    assert.deepEqual(await s.claimIds({}, insert("a")), ["a"]);
    await s.driver.prune({ now: NOW, finishedBefore: 0, maxBytes: 0 });

    for (const wrong of [{ url, password: "hunter2" }, { url: url.replace("plain@", "plain:hunter2@") }]) {
      const error = await on.instance(wrong).counts().catch(String);
      assert.match(error, /password authentication failed/);
      assert.doesNotMatch(error, /hunter2/);
    }
    await assert.rejects(on.instance({ url }).counts(), /needs a password/);
  });

  it("connects over TLS, and only to a server whose certificate it trusts", async function () {
    const { key, cert } = makeCertificate(this);
    const [{ data_directory: data }] = await on.query("SHOW data_directory");
    const { uid, gid } = fs.statSync(data);
    for (const [name, content] of Object.entries({ "server.key": key, "server.crt": cert })) {
      fs.writeFileSync(path.join(data, name), content, { mode: 0o600 });
      fs.chownSync(path.join(data, name), uid, gid);
    }
    await on.query("ALTER SYSTEM SET ssl = on");
    await on.postgres.restart();
    const url = `${on.url}&sslmode=verify-full`;
    await assert.rejects(on.instance({ url }).counts(), /self.signed certificate/);
    const trusting = on.instance({ url: `${url}&sslrootcert=${path.join(data, "server.crt")}` });
    assert.deepEqual(await trusting.claimIds({}, insert("a")), ["a"]);
    assert.ok((await on.query("SELECT FROM pg_stat_ssl WHERE ssl")).length > 0);
  });

  it("says what is wrong with a URL without quoting it", () => {
    const wrong = {
      "host=db password=hunter2": /must be a URL/,
      "mysql://me:hunter2@db/esb": /must be a URL/,
      "postgres://me:12/hunter2@db/esb": /password/,
      "postgres://me:12#hunter2@db/esb": /password/,
      'postgres://me:hunter2@db/esb?schema=a";b': /schema/,
    };
    for (const [url, cause] of Object.entries(wrong)) {
      assert.throws(
        () => addressOf(url),
        ({ message }) => cause.test(message) && !message.includes("hunter2"),
      );
    }
  });
}

describeOnOwnServer("The PostgreSQL driver in trouble", define, CARELESS_SERVER);
