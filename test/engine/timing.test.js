const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

const AWAY = { reason: "transport", description: "away" };
const DAY = 86_400_000;

describeStores("The engine, by a clock that the test moves", (store) => {
  let rig;
  afterEach(() => rig.stop());

  /** Gives the times, in seconds from the start, at which attempts begin. `fault` says how each ends. */
  async function start(port, messages, fault = () => undefined, broker = {}) {
    rig = new Rig(store.newConnector(), broker, [
      { kind: "send", name: "out", ...port },
      { kind: "dead-letter", name: "dl" },
    ]);
    const [times, zero] = [[], rig.clock.now()];
    rig.onBegin = (begun) => {
      times.push((rig.clock.now() - zero) / 1000);
      queueMicrotask(() => rig.end(begun, fault(begun.msg)));
    };
    await rig.start();
    await Promise.all(Array.from({ length: messages }, (_, payload) => rig.send("out", { payload })));
    await rig.settle();
    return times;
  }

  it("waits longer before each retry, also across a crash", async () => {
    const retryRules = [{ name: "default", retries: 3, interval: 10, factor: 3, maxInterval: 50 }];
    const times = await start({}, 1, () => AWAY, { retryRules });
    await rig.advance(20_000);
    await rig.crash();
    await rig.start();
    await rig.advance(1_000_000);
    assert.equal(times.length, 4);
    [10, 30, 50].forEach((wait, n) => {
      const waited = times[n + 1] - times[n];
      assert.ok(waited >= wait && waited <= wait * 1.1 + 0.001, `waited ${waited} s and not ${wait}`);
    });
  });

  it("sends at its rate, and does not save up while it is idle", async () => {
    const times = await start({ rate: 2 }, 4);
    await rig.advance(60_000);
    await Promise.all([1, 2].map((payload) => rig.send("out", { payload })));
    await rig.advance(1000);
    assert.deepEqual(
      times.map((time) => Math.round(time * 10) / 10),
      [0, 0.5, 1, 1.5, 60, 60.5],
    );
  });

  it("sends when its window opens", async () => {
    const times = await start({ window: { from: "01:10", to: "02:00", timeZone: "UTC" } }, 1);
    await rig.advance(DAY / 12);
    assert.deepEqual(times, [70 * 60]);
  });

  it("sends a batch that has not filled after batchWait", async () => {
    const times = await start({ batchSize: 10, batchWait: 7 }, 3);
    await rig.advance(60_000);
    assert.deepEqual(times, [7]);
  });

  it("does not let one message that always fails keep the port down or use up its retries early", async () => {
    const times = await start({}, 1, ({ payload }) => (payload === 0 ? AWAY : undefined));
    for (let payload = 1; payload <= 20; payload++) {
      await rig.send("out", { payload });
      await rig.advance(10);
    }
    assert.deepEqual([rig.notices.map(({ topic }) => topic), (await rig.messages())[0].attempts], [["down", "up"], 1]);
    assert.equal(times.length, 22, "it was brought forward once");
  });

  it("honours Retry-After in the trial of an open breaker", async () => {
    const times = await start({ breaker: 1 }, 1, () => ({ ...AWAY, retryAfter: 100 }));
    await rig.advance(250_000);
    assert.deepEqual(times, [0, 100, 200]);
  });

  it("gives one up notice for an outage that ends after a deploy or a crash", async () => {
    let fault;
    await start({}, 0, () => fault);
    for (const restart of [() => rig.redeploy("out"), () => rig.crash().then(() => rig.start())]) {
      for (fault of [AWAY, undefined, undefined]) {
        await restart();
        await rig.send("out", {});
        await rig.settle();
      }
    }
    assert.deepEqual(
      rig.notices.map(({ topic }) => topic),
      ["down", "up", "down", "up"],
    );
  });

  it("prunes a finished message after the retention, and never a suspended one", async () => {
    await start({}, 2, ({ payload }) => (payload === 0 ? { ...AWAY, final: true } : undefined));
    const states = async () => (await rig.messages()).map(({ state }) => state);
    await rig.advance(7 * DAY - 1000);
    assert.deepEqual(await states(), ["suspended", "done"]);
    await rig.advance(2000);
    assert.deepEqual(await states(), ["suspended"]);
  });

  it("prunes the oldest history when it is over retentionSize", async () => {
    await start({}, 100, undefined, { retentionSize: 0.01 });
    await rig.advance(2000);
    const kept = (await rig.messages()).reduce((sum, { size }) => sum + size, 0);
    assert.ok(kept > 10_000 && kept <= 10_486, `${kept} bytes are kept`);
  });

  it("sets no timer while there is nothing to do", async () => {
    await start({}, 0);
    await rig.advance(10_000);
    assert.equal(rig.clock.timers.size, 0);
  });
});
