const assert = require("node:assert/strict");
const { randomBytes } = require("node:crypto");
const { NOW, bytes, change, demand, idsOf, insert, put, settle } = require("../store/operations.js");
const { upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { describeOnOwnServer } = require("./support.js");

const signal = (topic, data = Buffer.alloc(0)) => ({ op: "signal", topic, data });
const NEVER_POLLS = { leaseMs: 3_600_000 };

describeOnOwnServer("Drivers that share a PostgreSQL store", (on) => {
  const instances = async (count, options) => {
    const all = upTo(count).map(() => on.instance(options));
    await Promise.all(all.map((each) => each.counts()));
    return all;
  };

  it("make the store once when they start together", async () => {
    const [a, b] = await instances(5);
    await a.write(insert("m"));
    assert.deepEqual(await b.claimIds(), ["m"]);
  });

  it("keep two schemas of one database apart", async () => {
    const other = on.instance({ url: on.postgres.newStoreUrl() });
    await on.instance().write(insert("m"));
    assert.deepEqual(await other.claimIds({}, insert("n")), ["n"]);
  });

  it("never give out a message twice, or two of one lane or lock at once, while all of them write and claim", async () => {
    const all = await instances(4);
    const [total, seen, busy, lastInLane] = [4 * 40 * 6, new Set(), new Set(), {}];
    const run = async (s, who) => {
      let held = [];
      for (let round = 0; seen.size < total || held.length > 0; round++) {
        const fresh = upTo(round < 40 ? 6 : 0).map((n) => {
          const [lane, lock] = [n < 3 ? `lane ${(round + n) % 4}` : undefined, n % 2 ? `lock ${round % 3}` : undefined];
          return insert(`${who} ${round} ${n}`, { queue: 1 + ((n + who) % 2), lane, lock, meta: bytes(lock ?? "") });
        });
        for (const { keys } of held) for (const key of keys) busy.delete(key);
        const units = [...held.map((message) => settle(message, "done", { queue: message.queue })), ...fresh];
        const { refusals, supplies } = await s.apply(units, [demand({ limit: 5 }), demand({ queue: 2, limit: 5 })]);
        assert.deepEqual(refusals, []);
        held = supplies.flatMap(({ queue, messages }) => messages.map((message) => ({ ...message, queue })));
        for (const message of held) {
          const lane = message.lane && `${message.queue} ${message.lane}`;
          message.keys = [lane, String(message.meta)].filter(Boolean);
          assert.ok(!seen.has(message.id) && !message.keys.some((key) => busy.has(key)), message.id);
          seen.add(message.id);
          for (const key of message.keys) busy.add(key);
          if (lane) (lastInLane[lane] ??= []).push(message.id);
        }
      }
    };
    await Promise.all(all.map(run));
    const arrival = await all[0].listIds();
    for (const ids of Object.values(lastInLane)) {
      assert.deepEqual(
        ids,
        arrival.filter((id) => ids.includes(id)),
      );
    }
    await all[0].assertCountsEqualScan();
    assert.doesNotMatch(on.postgres.log, /deadlock/);
  });

  it("let exactly one of them take each id and each record, in whatever order they try", async () => {
    const all = await instances(3);
    const keys = upTo(50).map(String);
    const race = async (unitOf) => {
      const tries = all.map((s, who) => s.apply((who % 2 ? keys.toReversed() : keys).map((key) => unitOf(key, who))));
      return (await Promise.all(tries)).flatMap(({ refusals }) => refusals.map(([, { kind }]) => kind));
    };
    const lost = Array(100).fill("conflict");
    assert.deepEqual(await race((key, who) => [put(key, "v", { expect: null }), insert(`${who} ${key}`)]), lost);
    assert.deepEqual(await race((key) => insert(key, { queue: 2 })), lost);
    assert.deepEqual(await race((key) => change(key, "queued", "terminated", { queue: 2 })), lost);
    assert.deepEqual(await all[0].counts(), { "1 queued undefined": 50, "2 terminated undefined": 50 });
  });

  it("give an exclusive demand nothing while another has claims, and wake it when those end", async () => {
    const [a, b] = await instances(2, NEVER_POLLS);
    const [first] = await a.claim({ exclusive: true, limit: 1 }, insert("m"), insert("n"));
    assert.deepEqual(await b.claimIds({ exclusive: true }, insert("o")), []);
    await until(() => b.changes.splice(0).includes(1));
    await a.write(settle(first, "done"));
    await until(() => b.changes.includes(1));
    assert.deepEqual(await b.claimIds({ exclusive: true }), ["n", "o"]);
  });

  it("wake another's queue when they release a lock that it waits for", async () => {
    const [a, b] = await instances(2, NEVER_POLLS);
    const [first] = await a.claim({}, insert("m", { lock: "g" }));
    assert.deepEqual(await b.claimIds({ queue: 2 }, insert("n", { queue: 2, lock: "g" })), []);
    await a.write(settle(first, "done"));
    await until(() => b.changes.includes(2));
  });

  it("look at all queues now and then, in case a notification was lost", async () => {
    const [a] = await instances(1, { leaseMs: 400 });
    await until(() => a.changes.includes("all"));
  });

  it("pass signals of any size to the others, once, in order, and only if their unit was applied", async () => {
    const [a, b, c] = await instances(3, NEVER_POLLS);
    const large = randomBytes(5 << 20);
    await a.apply([[insert("m"), signal("one\0", large)], [signal("refused"), insert("m")], signal("two")]);
    await until(() => b.signals.length >= 2);
    await a.write(signal("three"));
    // Signals come in order, so once a later one is there, a repeat of these would be too.
    await until(() => b.signals.length >= 3 && c.signals.length >= 3);
    await b.write(signal("last"));
    await c.write(signal("last"));
    await until(() => a.signals.length >= 2);
    for (const { signals } of [b, c]) {
      await until(() => signals.at(-1).topic === "last");
      assert.deepEqual(
        signals.map(({ topic }) => topic),
        ["one\0", "two", "three", "last"],
      );
      assert.ok(large.equals(signals[0].data));
    }
    assert.deepEqual(
      a.signals.map(({ topic }) => topic),
      ["last", "last"],
    );
  });

  it("hear a signal that was sent while their connection was down", async () => {
    const proxy = await on.proxy();
    const [away] = await instances(1, { url: proxy.url, leaseMs: 2000 });
    proxy.refuse();
    await on.instance(NEVER_POLLS).write(signal("catalogue"), signal("caller", bytes("reply")));
    proxy.resume();
    await until(() => away.signals.length === 2);
  });

  it("take over from one that is cut off, count a crash, and refuse what it settles when it is back", async () => {
    const proxy = await on.proxy();
    const cutOff = on.instance({ url: proxy.url, leaseMs: 2000 });
    const [other] = await instances(1, { leaseMs: 2000 });
    const [old] = await cutOff.claim({}, insert("m", { lane: "x", lock: "g" }), insert("n", { lane: "x" }));
    proxy.refuse();
    const [taken] = await until(() => other.claim().then((messages) => messages.length > 0 && messages));
    assert.deepEqual([taken.id, taken.crashes, taken.attempts], ["m", 1, 0]);
    await other.write(signal("catalogue"));

    proxy.resume();
    const late = await until(() => cutOff.apply([[settle(old, "done"), insert("twice")]]));
    assert.deepEqual(late.refusals, [[0, { kind: "conflict", operation: 0 }]]);
    await until(() => cutOff.signals.length === 1);
    await other.write(settle(taken, "done"));
    assert.deepEqual(await cutOff.claimIds(), ["n"]);
    assert.deepEqual(await other.listIds(), ["m", "n"]);
  });

  it("keep their claims through work that outlasts a lease, and a database that is away for longer than one", async () => {
    const options = { leaseMs: 6000 };
    const proxy = await on.proxy();
    const worker = on.instance({ url: proxy.url, ...options });
    const [judge] = await instances(1, options);
    const [message] = await worker.claim({}, insert("m"));
    await on.postgres.stop({ crash: true });
    judge.changes.length = 0;
    await until(() => judge.changes.length > 10, "more beats than a lease has");
    proxy.refuse();
    await on.postgres.start();
    await until(async () => (await on.query("SELECT FROM leases WHERE now() - renewed_at < '3 s'")).length === 1);
    proxy.resume();
    await until(
      async () =>
        (await on.query("SELECT FROM leases WHERE now() - steady_since > '7 s' AND now() - renewed_at < '3 s'"))
          .length === 2,
    );
    await worker.write(settle(message, "done"));
  });

  it("are not held up by one whose link stalls in the middle of a batch", async () => {
    const proxy = await on.proxy();
    const [stalled] = await instances(1, { url: proxy.url });
    const [other] = await instances(1);
    await stalled.write();
    await other.write(...upTo(120).map((n) => insert(`big ${n}`, { lane: `${n}`, body: Buffer.alloc(250_000) })));
    // The request gets through, and the answer, far larger than a socket's buffers, does not.
    proxy.throttle(10_000);
    const claiming = stalled.claim({ limit: 120, exclusive: true });
    await until(async () => (await other.stateOf("big 0")) === "active");
    assert.deepEqual(await other.claimIds({}, insert("m", { lane: "x" })), ["m"]);
    proxy.throttle();
    assert.equal(idsOf(await claiming).length, 120);
  });

  it("keep counts true when the connections that wrote them have ended", async () => {
    const [a, b] = await instances(2);
    await a.write(insert("m"), insert("n"));
    await b.write(change("m", "queued", "suspended"));
    await a.driver.close();
    await until(async () => {
      await b.driver.prune({ now: NOW, finishedBefore: 0, maxBytes: 1e9 });
      return (await on.query("SELECT FROM counts WHERE share = 0")).length > 0;
    });
    assert.deepEqual(await b.counts(), { "1 queued undefined": 1, "1 suspended undefined": 1 });
  });
});
