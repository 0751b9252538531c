const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { scratchFolder } = require("../support/scratch.js");
const { numbered, payloads, sorted, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { describeOnPostgres } = require("./support.js");

describeOnPostgres("Node-RED instances on one PostgreSQL store", (on) => {
  const withBroker = (nodes, more) => [f.broker({ store: "postgres", connection: on.url, ...more }), ...nodes.flat()];

  /** Starts an instance for each flow, and waits until all are at work. */
  const start = (...flows) =>
    Promise.all(
      flows.map(async (flow) => {
        const red = await on.nodeRed(flow);
        await until(async () => (await red.api("ports")).length > 0);
        return red;
      }),
    );

  async function serve(answer) {
    const server = await startHttpServer(answer);
    on.atEnd(() => server.close());
    return server;
  }

  it("fire on another instance, once, a retry that was set by one that died", async () => {
    let isUp = false;
    const server = await serve(() => (isUp ? 200 : 503));
    const retryRules = [{ name: "slow", retries: 1, interval: 6 }];
    const flow = withBroker([f.sendPort("out", { transport: "http", url: server.url, retryRule: "slow" })], {
      retryRules,
    });
    const [first] = await start(flow);
    first.send("out", { payload: "order" });
    await first.messages({ state: "retrying" });
    await first.kill();
    isUp = true;
    const [second] = await start(flow, flow);
    const [{ attempts }] = await second.messages({ state: "done" });
    assert.deepEqual([attempts, server.requests.length], [2, 2]);
  });

  it("claim only for the ports that they have, and give a caller the large reply that another instance made", async () => {
    const front = [f.httpPort("in", { receipt: "reply" }, "out"), f.sink("out")];
    const back = [f.sendPort("out", {}, "answer"), f.func("answer", "return { payload: 'x'.repeat(1e6) };", "ack")];
    // With a wrong retry rule, the first instance's own port holds its messages.
    front[1][0].retryRule = "missing";
    const [caller, worker] = await start(withBroker(front), withBroker([back, f.acknowledge()]));
    const { status, body } = await caller.post("/in", "question");
    assert.deepEqual([status, body.length], [200, 1e6]);
    assert.equal(caller.probes["out.out"], undefined);
    await worker.messages({ state: "done" }, 2);
  });

  it("share keys against duplicates, a pause, and the counts", async () => {
    const flow = withBroker([f.httpPort("in", { dedupeKey: "payload.n" }, "out"), f.sink("out")]);
    const reds = await start(flow, flow);
    await reds[0].api("ports/out/pause", {});
    await until(async () => (await reds[1].api("ports")).find(({ name }) => name === "out").paused);
    for (const n of upTo(10)) {
      const [one, other] = await Promise.all(reds.map(async (red) => (await red.post("/in", { n })).body));
      assert.deepEqual([one.id, [one.status, other.status].sort()], [other.id, ["duplicate", "stored"]]);
    }
    for (const red of reds) await red.status("out", /10 waiting/);
    const delivered = () => reds.flatMap((red) => payloads(red.probes["out.out"] ?? []).map(({ n }) => n));
    assert.deepEqual(delivered(), []);
    await reds[1].api("ports/out/start", {});
    await until(() => delivered().length >= 10);
    assert.deepEqual(sorted(delivered()), upTo(10));
  });

  it("take each file of a shared folder once", async () => {
    const folder = scratchFolder();
    const flow = withBroker([f.receivePort("in", { source: "folder", folder, settle: 0.2 }, "out"), f.sink("out")]);
    const [red] = await start(flow, flow);
    for (const n of upTo(40)) fs.writeFileSync(path.join(folder, `${n}.txt`), String(n));
    await until(() => fs.readdirSync(folder).length === 0);
    await red.messages({ port: "out", state: "done" }, 40);
    await red.messages({ port: "in" }, 40);
  });

  it("answer 503 and say why while the database is away, and go on by themselves", async () => {
    const [red] = await start(withBroker([f.httpPort("in", {}, "out"), f.sink("out")]));
    await on.postgres.stop();
    assert.equal((await red.post("/in", "refused")).status, 503);
    await red.status("in", /unavailable/);
    await on.postgres.start();
    await until(() => /available again/.test(red.log));
    assert.equal((await red.post("/in", "accepted")).status, 202);
    assert.deepEqual(payloads(await red.seen("out.out")), ["accepted"]);
  });

  it("use the broker's password, and name a wrong connection setting", async () => {
    await on.query("CREATE USER node SUPERUSER PASSWORD 's3cret'");
    const flow = withBroker([f.sink("out")], { connection: on.url.replace("esb@", "node@") });
    const red = await on.nodeRed(flow, { credentials: { broker: { password: "s3cret" } } });
    red.send("out", ...numbered(1));
    await red.seen("out.out");
    await red.deploy(withBroker([f.sink("out")], { connection: "db.example" }));
    await red.status("out", /connection: must be a URL/);
  });

  it("lose nothing and keep order through a kill, a freeze past the lease and a restart of the database", async function () {
    this.timeout(600_000);
    const [TOTAL, KEYS] = [20_000, 200];
    const server = await serve();
    const out = { transport: "http", url: server.url, ordered: true, orderKey: "payload.key", concurrency: 32 };
    const receive = { dedupeKey: "payload.n" };
    const flow = withBroker([f.httpPort("in", receive, "out"), f.sendPort("out", { ...out, retryRule: "quick" })]);
    const reds = await start(flow, flow, flow);
    const [survivor, killed, frozen] = reds;

    // Each key's sender goes on only after a 202, and otherwise tries the next instance.
    const reachable = new Set(reds);
    async function post(red, message) {
      const request = {
        method: "POST",
        body: JSON.stringify(message),
        headers: { "content-type": "application/json" },
      };
      const response = await fetch(`${red.url}/in`, { ...request, signal: AbortSignal.timeout(10_000) });
      return (await response.json()) && response.status === 202;
    }
    let turn = 0;
    const sending = upTo(KEYS).map(async (key) => {
      for (let n = key; n < TOTAL; n += KEYS) {
        await until(() => post([...reachable][turn++ % reachable.size], { key, n }), `a 202 for ${n}`, 120_000);
      }
    });

    const delivered = (count) => until(() => server.requests.length >= count, `${count} deliveries`, 300_000);
    const owners = async () =>
      (await on.query("SELECT DISTINCT owner FROM messages WHERE state = 4")).map(({ owner }) => owner);

    /** Stops an instance at a moment when it has claims, and waits until others have taken them over. */
    async function lose(red, signal) {
      await until(
        async () => {
          red.child.kill("SIGSTOP");
          const stoppedAt = Date.now();
          const late = `SELECT id FROM leases WHERE now() - renewed_at > '3 s' ORDER BY renewed_at LIMIT 1`;
          const [{ id }] = await until(() => on.query(late).then((rows) => rows.length > 0 && rows));
          if ((await owners()).includes(id)) return Object.assign(red, { id, stoppedAt });
          red.child.kill("SIGCONT");
          await until(async () => (await on.query(late)).length === 0);
        },
        "the instance to have claims",
        120_000,
      );
      reachable.delete(red);
      red.child.kill(signal);
      const left = 30_000 - (Date.now() - red.stoppedAt);
      await until(async () => !(await owners()).includes(red.id), "the takeover", left);
    }

    await delivered(1000);
    await lose(frozen, "SIGSTOP");
    frozen.child.kill("SIGCONT");
    reachable.add(frozen);
    await until(async () => (await on.query("SELECT FROM leases")).length === 3);
    await delivered(server.requests.length + 500);
    await lose(killed, "SIGKILL");
    assert.ok(server.requests.length < TOTAL, "there is still work when the database goes");
    await on.postgres.restart({ crash: true });
    await Promise.all(sending);
    await until(async () => (await survivor.counts("out")).done >= TOTAL, "all deliveries", 300_000);

    const entered = "SELECT queue, state, count(*)::int FROM messages GROUP BY 1, 2 ORDER BY 1";
    assert.deepEqual(
      (await on.query(entered)).map(({ state, count }) => [state, count]),
      upTo(2).map(() => [6, TOTAL]),
    );
    // A repeat is of a delivery that was in flight, so order is judged by first arrivals.
    const idOf = new Map();
    for (const { text, headers } of server.requests) {
      const { n } = JSON.parse(text);
      assert.equal(headers["idempotency-key"], idOf.get(n) ?? headers["idempotency-key"]);
      assert.ok(n < KEYS || idOf.has(n - KEYS), `${n} overtook ${n - KEYS}`);
      idOf.set(n, headers["idempotency-key"]);
    }
    assert.equal(idOf.size, TOTAL);
    assert.ok(server.requests.length - TOTAL <= 2 * out.concurrency);
  });
});
