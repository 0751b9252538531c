const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { systemClock } = require("../../dist/model/clock.js");
const { insert } = require("../store/operations.js");
const { fakeWallClock } = require("../support/faketime.js");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { atRest } = require("../support/rest.js");
const { until } = require("../support/wait.js");
const { describeOnPostgres } = require("./support.js");

const HOUR = 3_600_000;

describeOnPostgres("The clocks of instances on PostgreSQL", (on) => {
  it("agree on a retry's wait and a key's window, whatever each says", async function () {
    const destination = await startHttpServer(({ text }) => (text === "fails" ? 500 : 200));
    on.atEnd(destination.close);
    const flows = [
      f.broker({ store: "postgres", connection: on.url }),
      f.receivePort("in", { dedupeKey: "payload", dedupeWindow: 3600 }, "out"),
      f.sendPort("out", { transport: "http", url: destination.url, retryRule: "hourly" }),
    ];
    const start = (offset) => {
      const clock = fakeWallClock(this);
      clock.set(offset);
      return on.nodeRed(flows, { env: clock.env });
    };
    const [slow, fast] = await Promise.all([start(-5 * HOUR), start(5 * HOUR)]);
    slow.send("in", { payload: "fails" });
    const [{ dueAt }] = await fast.messages({ state: "retrying" });
    const left = Date.parse(dueAt) - (Date.now() + 5 * HOUR);
    assert.ok(left > 0.9 * HOUR && left < 1.2 * HOUR, `it is due in ${left} ms`);
    fast.send("in", { payload: "fails" });
    await atRest([slow, fast], { dueWithin: 2000, watch: () => destination.requests.length });
    assert.equal(destination.requests.length, 1);
  });

  it("do not hold up the takeover of one that died before the database's was set back", async () => {
    const proxy = await on.proxy();
    await on.instance({ url: proxy.url, leaseMs: 1000 }).claim({}, insert("m"));
    proxy.refuse();
    const other = on.instance({ leaseMs: 1000 });
    await other.driver.counts();
    await on.query(
      "UPDATE leases SET renewed_at = now() + interval '1 year', steady_since = now() + interval '1 year'",
    );
    await until(async () => (await other.claimIds()).includes("m"), "the takeover", 10_000);
  });

  it("catch up with the database's after a pause of the machine, which stops its monotonic clock", async () => {
    const shared = await on.instance({ leaseMs: 2000 }).driver.sharedClock();
    await on.instance({ leaseMs: 2000 }).driver.counts();
    await sleep(1000);
    const { now } = systemClock;
    on.atEnd(() => (systemClock.now = now));
    systemClock.now = () => now() - HOUR;
    await until(() => shared.lead > HOUR / 2);
    assert.equal(Math.round(shared.missed / 60_000), 60);
  });
});
