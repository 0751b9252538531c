const assert = require("node:assert/strict");
const fc = require("fast-check");
const { actOn, terminate } = require("../../dist/engine/operator/operator.js");
const { Store } = require("../../dist/store/store.js");
const { ManualClock } = require("../support/clock.js");
const { describeStores } = require("../support/stores.js");
const { upTo } = require("../support/suite.js");
const { itHolds } = require("./property.js");
const { Rig } = require("./rig.js");

const AWAY = { reason: "transport", description: "away" };
const BROKER = { retryRules: [{ name: "default", retries: 1000, interval: 5, factor: 1 }] };
const BY_CUSTOMER = { ordered: true, orderKey: "to" };
const MIB = 2 ** 20;

/** A send port, "out", whose messages go to the address in `msg.to`. */
class Site extends Rig {
  /** Each as `{id, to, payloads, fault}`. */
  requests = [];
  sent = [];
  /** Gives a request's fault, nothing for a success, or "hang". */
  answer = () => undefined;

  constructor(connect, settings) {
    super(connect, BROKER, [{ kind: "send", name: "out", timeout: 10, ...settings }]);
    this.onBegin = (begun) => {
      const { esb, to, payload } = begun.msg;
      const request = { id: esb.id, to, payloads: [payload].flat() };
      request.fault = this.answer(request);
      this.requests.push(request);
      if (request.fault !== "hang") queueMicrotask(() => this.end(begun, request.fault));
    };
  }

  attach(settings) {
    super.attach(settings);
    this.port("out").output.downstream().address = () => [["to"]];
  }

  /** One message for each letter, which is its address. Payloads count up. */
  post = (addresses, rest) =>
    Promise.all([...addresses].map((to) => this.send("out", { to, payload: this.sent.push(to) - 1, ...rest })));

  pause = (paused) => this.broker.setPaused([this.port("out").queueId], paused);

  async change(settings) {
    Object.assign(this.portSettings[0], settings);
    await this.redeploy("out");
    await this.settle();
  }

  get taken() {
    return this.requests.filter(({ fault }) => !fault).flatMap(({ payloads }) => payloads);
  }

  assertAllArrived() {
    assert.deepEqual(new Set(this.taken), new Set(upTo(this.sent.length)));
    for (const { to, payloads } of this.requests) for (const payload of payloads) assert.equal(to, this.sent[payload]);
  }

  assertBatchesKept() {
    const firstIn = new Map();
    for (const { id, payloads } of this.requests) {
      for (const payload of payloads) {
        if (!firstIn.has(payload)) firstIn.set(payload, { id, payloads });
        assert.deepEqual({ id, payloads }, firstIn.get(payload));
      }
    }
  }

  assertInOrder() {
    const firstArrivals = [...new Set(this.taken)];
    const byAddress = (payloads) => payloads.toSorted((a, b) => this.sent[a].localeCompare(this.sent[b]));
    assert.deepEqual(byAddress(firstArrivals), byAddress(upTo(this.sent.length)));
  }
}

describeStores("A send port, where batches, order, pauses and outages meet", (store) => {
  let site;
  afterEach(() => site.stop());

  async function start(settings) {
    site = new Site(store.newConnector(), settings);
    await site.start();
  }

  it("keeps the members of retried batches that come back interleaved, or behind new messages", async () => {
    await start({ batchSize: 4, batchWait: 0, concurrency: 1 });
    site.answer = () => AWAY;
    for (const addresses of ["ababab", "aaab", "abcabcabc"]) {
      await site.pause(true);
      await site.post(addresses);
      await site.advance(6000);
      await site.pause(false);
      await site.settle();
    }
    site.answer = () => undefined;
    await site.post("c");
    await site.advance(20_000);
    site.assertAllArrived();
    site.assertBatchesKept();
  });

  it("keeps the batches that it makes of its newest messages while the destination is dead", async () => {
    await start({ batchSize: 10, batchWait: 0, concurrency: 1 });
    site.answer = () => AWAY;
    await site.post("a".repeat(400));
    await site.advance(10_000);
    site.answer = () => undefined;
    await site.advance(20_000);
    site.assertAllArrived();
    site.assertBatchesKept();
  });

  it("sends a retried batch that has lost a member before the backlog has drained", async () => {
    await start({ batchSize: 100, batchWait: 1, concurrency: 1 });
    site.answer = () => (site.requests.length === 0 ? AWAY : undefined);
    await site.post("aaa");
    await site.advance(1000);
    await site.pause(true);
    await actOn(site.broker, (await site.messages()).slice(2), terminate("test"));
    await site.post("b".repeat(1500));
    await site.advance(6000);
    await site.pause(false);
    await site.advance(1000);
    assert.equal(site.taken.length, 1502);
    assert.ok(site.taken.indexOf(0) < 1300);
  });

  it("sorts what it stored under an order that was set and taken back during a pause", async () => {
    await start(BY_CUSTOMER);
    await site.pause(true);
    await site.post("a");
    await site.change({ orderKey: "payload" });
    await site.post("aa");
    await site.change(BY_CUSTOMER);
    site.answer = () => (site.requests.length === 0 ? AWAY : undefined);
    await site.pause(false);
    await site.advance(20_000);
    assert.deepEqual(site.taken, [0, 1, 2]);
  });

  it("stops filling ordered batches whose first messages hold memory that is waited for", async () => {
    await start({ ...BY_CUSTOMER, batchSize: 4, batchWait: 3600, concurrency: 8 });
    await site.post("abcde", { bulk: Buffer.alloc(9 * MIB) });
    await site.advance(1000);
    assert.ok(site.taken.length > 0);
  });

  it("makes a breaker's trial while an ordered batch was still filling", async () => {
    await start({ ...BY_CUSTOMER, batchSize: 2, batchWait: 3600, breaker: 1 });
    site.answer = () => (site.requests.length === 0 ? AWAY : undefined);
    await site.post("abb");
    await site.advance(20_000);
    assert.ok(site.taken.length > 0);
  });

  const step = (weight, kind, value = fc.constant()) => ({ weight, arbitrary: fc.tuple(fc.constant(kind), value) });
  const steps = fc.array(
    fc.oneof(
      step(6, "post", fc.stringMatching(/^[abc]{1,9}$/)),
      step(5, "wait", fc.constantFrom(100, 1000, 6000)),
      step(3, "answer", fc.constantFrom(undefined, AWAY, AWAY, { ...AWAY, throttled: true }, "hang")),
      step(2, "pause", fc.boolean()),
      step(1, "deploy", fc.constantFrom("", "to")),
      step(1, "crash"),
    ),
    { minLength: 15, maxLength: 25 },
  );
  const settings = fc.record({
    ordered: fc.boolean(),
    batchSize: fc.constantFrom(1, 3, 4),
    batchWait: fc.constantFrom(0, 2),
    concurrency: fc.constantFrom(1, 2, 4),
    breaker: fc.constantFrom(0, 0, 3),
    rate: fc.constantFrom(0, 0, 5),
  });

  itHolds(
    "brings every message to its own address, in order or in its batch, and gives all memory back",
    { first: 6, all: 12 },
    fc.asyncProperty(settings, steps, async (port, all) => {
      await start({ ...port, orderKey: "to" });
      let crashes = 0;
      const play = {
        post: site.post,
        pause: site.pause,
        wait: (milliseconds) => site.advance(milliseconds),
        answer: (fault) => (site.answer = () => fault),
        deploy: (orderKey) => site.change({ orderKey }),
        // After two crashes a message goes alone.
        crash: () => crashes++ === 0 && site.crash().then(() => site.start()),
      };
      try {
        for (const [kind, value] of all) await play[kind](value);
        play.answer(undefined);
        await site.pause(false);
        await site.advance(120_000);
        site.assertAllArrived();
        if (port.ordered) site.assertInOrder();
        else if (port.breaker === 0) site.assertBatchesKept();
        const { held, reserved, reading, needed } = site.port("out").memory.account;
        assert.deepEqual([held, reserved, reading, needed], [0, 0, 0, 0]);
      } finally {
        await site.stop();
      }
      assert.equal(site.clock.timers.size, 0, "timers are left");
    }),
  );
});

describeStores("A port that is woken while another is asked for its demand", (kind) => {
  it("is asked in the next transaction, as when it gets the memory that the other gives up", async () => {
    const asked = [];
    const demand = (queue) => {
      asked.push(queue);
      if (queue === 1) store.wake(2);
    };
    const store = new Store(kind.newConnector(), { demand, changed() {} }, new ManualClock());
    store.wake(1);
    await store.commit({ operations: [] });
    await store.close();
    assert.deepEqual(asked, [1, 2]);
  });
});
