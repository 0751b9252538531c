const assert = require("node:assert/strict");
const path = require("node:path");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

const AWAY = { reason: "transport", description: "away" };
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const YEAR = 365 * DAY;

describeStores("The engine, when the wall clock steps", (store) => {
  let rig, zero, attempts, writes;
  afterEach(() => rig.stop());

  /** `fault` says how each attempt ends; "hang" leaves it open. `attempts` gets the second at which each begins. */
  async function start(ports, fault = () => undefined, broker = {}) {
    const connect = store.newConnector();
    const counted = (neighbours) => {
      const driver = connect(neighbours);
      return { ...driver, apply: (batch) => ((writes += batch.units.length), driver.apply(batch)) };
    };
    rig = new Rig(counted, broker, [ports, { kind: "dead-letter", name: "dl" }].flat());
    [zero, attempts, writes] = [rig.clock.now(), [], 0];
    rig.onBegin = (begun) => {
      if (begun.port === "in") return queueMicrotask(() => rig.end(begun, undefined, ["out"]));
      attempts.push((rig.clock.now() - zero) / 1000);
      const outcome = fault(begun.msg);
      if (outcome !== "hang") queueMicrotask(() => rig.end(begun, outcome));
    };
    await rig.start();
  }

  const out = (settings) => ({ kind: "send", name: "out", ...settings });
  const send = (...payloads) => Promise.all(payloads.map((payload) => rig.send("out", { payload }))).then(rig.settle);

  /** The attempts of three messages in ten minutes, with the clock stepping after two seconds. */
  async function attemptsWith(step, port, fault) {
    const retryRules = [{ name: "default", retries: 2, interval: 100 }];
    await start(out(port), fault, { retryRules });
    await send(1, 2, 3);
    await rig.advance(2000);
    rig.clock.step(step);
    await rig.advance(10 * MINUTE);
    return attempts;
  }

  for (const [direction, step] of [
    ["forward", 10 * DAY],
    ["back", -YEAR],
  ]) {
    it(`keeps a batch's wait through a step ${direction}`, async () => {
      assert.deepEqual(await attemptsWith(step, { batchSize: 10, batchWait: 7 }), [7]);
    });

    it(`keeps its rate through a step ${direction}`, async () => {
      assert.deepEqual((await attemptsWith(step, { rate: 0.1 })).map(Math.round), [0, 10, 20]);
    });

    it(`keeps a breaker open for as long through a step ${direction}`, async () => {
      const [first, second] = await attemptsWith(step, { breaker: 1, concurrency: 1 }, () => AWAY);
      assert.deepEqual([first, second], [0, 60]);
    });

    it(`keeps a retry's wait and a key's window through a step ${direction}, a deploy and a crash`, async () => {
      const retryRules = [{ name: "default", retries: 1, interval: 100 }];
      const ports = [{ kind: "receive", name: "in", dedupeKey: "payload", dedupeWindow: 200 }, out()];
      await start(ports, () => (attempts.length === 1 ? AWAY : undefined), { retryRules });
      const status = async () => (await rig.send("in", { payload: "key" })).payload.status;
      assert.equal(await status(), "stored");
      await rig.advance(10_000);
      rig.clock.step(step);
      await rig.redeploy("out");
      await rig.advance(10_000);
      await rig.crash();
      await rig.start();
      await rig.advance(179_000);
      assert.equal(await status(), "duplicate");
      await rig.advance(2000);
      assert.equal(await status(), "stored");
      await rig.settle();
      assert.equal(attempts.length, 3);
      assert.ok(attempts[1] >= 100 && attempts[1] <= 110, `the retry came after ${attempts[1]} s`);
    });

    it(`gives a two-way caller its whole timeout through a step ${direction}`, async () => {
      await start([{ kind: "receive", name: "in", receipt: "reply", timeout: 30 }, out()], () => "hang");
      let answeredAt;
      const receipt = rig.send("in", {}).finally(() => (answeredAt = rig.clock.now() - zero));
      await rig.advance(2000);
      rig.clock.step(step);
      await rig.advance(MINUTE);
      assert.deepEqual([(await receipt).statusCode, answeredAt], [504, 30_000]);
    });

    it(`keeps history for its retention, and gives notices on time, through a step ${direction}`, async () => {
      await start(out(), ({ payload }) => (payload === "bad" ? { ...AWAY, final: true } : undefined));
      await send("good", "bad");
      await rig.advance(10_000);
      rig.clock.step(step);
      await send("bad");
      await rig.advance(10_000);
      assert.equal(rig.notices.filter(({ topic }) => topic === "suspended").length, 2);
      await rig.advance(7 * DAY - MINUTE);
      assert.equal((await rig.messages()).length, 3);
      await rig.advance(MINUTE);
      assert.equal((await rig.messages()).length, 2);
    });
  }

  it("closes a service window that the step has passed, and sends when it next opens", async () => {
    await start(out({ window: { from: "00:00", to: "01:00", timeZone: "UTC" } }));
    await send(1);
    rig.clock.step(22 * HOUR);
    await send(2);
    await rig.advance(3 * HOUR);
    assert.deepEqual(attempts, [0, 7200]);
  });

  it("writes once for a step, and otherwise nothing while it is idle", async () => {
    await start(out());
    await send(1);
    await rig.advance(MINUTE);
    writes = 0;
    rig.clock.step(0);
    await rig.advance(DAY);
    assert.equal(writes, 0);
    rig.clock.step(HOUR);
    await rig.advance(DAY);
    assert.ok(writes <= 1, `${writes} writes`);
  });
});

// On PostgreSQL the database's clock decides, which only the tests with libfaketime can set.
describe("The engine, after a start with the clock behind (SQLite)", () => {
  let rig;
  afterEach(() => rig.stop());

  it("counts the downtime for a waiting retry once the clock is corrected", async () => {
    const file = path.join(scratchFolder(), "esb.sqlite");
    const retryRules = [{ name: "default", retries: 1, interval: 20 * 86_400 }];
    rig = new Rig(() => sqliteDriver(file), { retryRules }, [{ kind: "send", name: "out" }]);
    const zero = rig.clock.wall();
    const attempts = [];
    rig.onBegin = (begun) => {
      attempts.push([begun.msg.payload, Math.floor((rig.clock.now() - zero) / DAY)]);
      queueMicrotask(() => rig.end(begun, attempts.length === 1 ? AWAY : undefined));
    };
    await rig.start();
    await rig.send("out", { payload: "waits" });
    await rig.settle();
    await rig.crash();
    await rig.clock.advance(10 * DAY);
    rig.clock.step(-30 * YEAR);
    await rig.start();
    rig.clock.step(30 * YEAR);
    await rig.advance(13 * DAY);
    assert.equal(attempts.length, 2);
    assert.ok(attempts[1][1] >= 20 && attempts[1][1] <= 22, `the retry came on day ${attempts[1][1]}`);
  });
});
