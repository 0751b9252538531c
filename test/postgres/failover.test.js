const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { request } = require("undici");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { atRest } = require("../support/rest.js");
const { upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { describeOnOwnServer } = require("./support.js");

const KEYS = 200;
const CONCURRENCY = 32;

/** One sender for each key. It goes on only after a 202, and otherwise tries the next instance. */
function startSenders(reachable) {
  const senders = { accepted: 0, isSlow: false };
  let isStopped = false;
  let turn = 0;
  async function post(message) {
    const { url } = [...reachable][turn++ % reachable.size];
    const options = { method: "POST", body: JSON.stringify(message), headers: { "content-type": "application/json" } };
    const response = await request(`${url}/in`, { ...options, headersTimeout: 10_000 });
    return (await response.body.json()) && response.statusCode === 202;
  }
  const sending = upTo(KEYS).map(async (key) => {
    for (let n = key; ; n += KEYS) {
      await until(() => post({ key, n }), `a 202 for ${n}`, 120_000);
      senders.accepted++;
      if (senders.isSlow) await sleep(2000 + 10 * key);
      if (isStopped) return;
    }
  });
  senders.stop = () => {
    isStopped = true;
    return Promise.all(sending);
  };
  return senders;
}

describeOnOwnServer("Node-RED instances on one PostgreSQL store", (on) => {
  // The test looks often, so it keeps a connection, which lasts until the database is restarted.
  let client;
  beforeEach(async () => (client = await on.postgres.connect(on.url)));
  afterEach(() => client.end());
  const query = async (sql, values) => (await client.query(sql, values)).rows;

  const leases = async () => (await query("SELECT id FROM leases")).map(({ id }) => id);
  const hasClaims = async ({ id }) =>
    (await query("SELECT FROM messages WHERE state = 4 AND owner = $1 LIMIT 1", [id])).length > 0;

  /** Instances start one after another, so that each new lease tells the `id` of one. */
  async function startInstance(flow, ...others) {
    const red = await on.nodeRed(flow);
    await until(async () => (await red.api("ports")).length > 0);
    red.id = await until(async () => (await leases()).find((id) => others.every((other) => other.id !== id)));
    return red;
  }

  it("lose nothing and keep order through a kill, a freeze past the lease and a restart of the database", async function () {
    this.timeout(600_000);
    const server = await startHttpServer();
    on.atEnd(() => server.close());
    // The destination shares its event loop with the senders, and Node accepts one connection in each turn of it. On a
    // busy machine a request can so wait past the usual timeout, be received all the same, and rightly be sent again.
    server.server.keepAliveTimeout = 600_000;
    const out = { transport: "http", url: server.url, ordered: true, orderKey: "payload.key", retryRule: "quick" };
    const flow = [
      f.broker({ store: "postgres", connection: on.url }),
      ...f.httpPort("in", { dedupeKey: "payload.n" }, "out"),
      f.sendPort("out", { ...out, concurrency: CONCURRENCY, timeout: 600 }),
    ];
    const survivor = await startInstance(flow);
    const killed = await startInstance(flow, survivor);
    const frozen = await startInstance(flow, survivor, killed);
    const reachable = new Set([survivor, killed, frozen]);
    const senders = startSenders(reachable);

    function deliverMore(count) {
      const all = server.requests.length + count;
      return until(() => server.requests.length >= all, `${all} deliveries`, 120_000);
    }

    /** Stops an instance at a moment when it has claims, and waits until others have taken them over. */
    async function lose(red, signal) {
      const stopWithClaims = async () => {
        red.child.kill("SIGSTOP");
        const now = Date.now();
        // This waits for a write of its own that the server is still working on.
        await query("SELECT lock_instance($1)", [red.id]);
        if (await hasClaims(red)) return now;
        red.child.kill("SIGCONT");
      };
      const stoppedAt = await until(stopWithClaims, "the instance to have claims", 120_000);
      reachable.delete(red);
      red.child.kill(signal);
      // Each fault comes under full load. While a lease runs out, a little traffic shows as much.
      senders.isSlow = true;
      const isTakenOver = async () => !(await leases()).includes(red.id);
      await until(isTakenOver, "the takeover", 30_000 - (Date.now() - stoppedAt));
      assert.equal(await hasClaims(red), false);
      senders.isSlow = false;
    }

    await deliverMore(1000);
    await lose(frozen, "SIGSTOP");
    frozen.child.kill("SIGCONT");
    reachable.add(frozen);
    await until(async () => (await leases()).length === 3);
    await deliverMore(500);
    await lose(killed, "SIGKILL");
    await deliverMore(500);
    await until(
      async () => (await query("SELECT FROM messages WHERE state < 6 LIMIT 1")).length > 0,
      "work to be left",
    );
    await on.postgres.restart({ crash: true });
    await deliverMore(500);
    await senders.stop();
    const total = senders.accepted;
    await until(async () => (await survivor.counts("out")).done >= total, "all deliveries", 120_000);
    await atRest([survivor, frozen], { watch: () => server.requests.length });

    const entered = "SELECT queue, state, count(*)::int FROM messages GROUP BY 1, 2 ORDER BY 1";
    assert.deepEqual(
      (await on.query(entered)).map(({ state, count }) => [state, count]),
      upTo(2).map(() => [6, total]),
    );
    // A repeat is of a delivery that was in flight, so order is judged by first arrivals.
    const idOf = new Map();
    const repeated = [];
    for (const { text, headers } of server.requests) {
      const { n } = JSON.parse(text);
      assert.equal(headers["idempotency-key"], idOf.get(n) ?? headers["idempotency-key"]);
      assert.ok(n < KEYS || idOf.has(n - KEYS), `${n} overtook ${n - KEYS}`);
      if (idOf.has(n)) repeated.push(idOf.get(n));
      idOf.set(n, headers["idempotency-key"]);
    }
    assert.equal(idOf.size, total);
    // The store knows why each was sent again: a takeover counts a crash, and a failure an attempt.
    const causes = await on.query(`SELECT crashes, attempts, claim, count(*)::int FROM messages
      WHERE id = ANY ('{${repeated}}') GROUP BY 1, 2, 3`);
    assert.ok(repeated.length <= 2 * CONCURRENCY, `${repeated.length} repeats, of ${JSON.stringify(causes)}`);
  });
});
