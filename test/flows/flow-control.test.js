const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");

describeFlows("Flow control", (red, serve) => {
  /** Stores the messages while the port is paused, so that they are all there when it starts. */
  async function backlog(flow, count) {
    await red.reset([f.broker(), ...flow]);
    await red.api("ports/out/pause", {});
    red.send("out", ...numbered(count));
    await red.messages({ state: "queued" }, count);
    await red.api("ports/out/start", {});
  }

  for (const ordered of [false, true]) {
    const kind = ordered ? "an ordered" : "an unordered";

    it(`sends ${kind} port's batches as arrays`, async () => {
      await backlog(f.sink("out", { batchSize: 4, concurrency: 1, ordered }), 10);
      await red.messagesAtRest({ state: "done" }, 10);
      assert.deepEqual(payloads(red.probes["out.out"]), [
        [0, 1, 2, 3],
        [4, 5, 6, 7],
        [8, 9],
      ]);
    });

    it(`retries ${kind} port's batch as a whole, under the same key`, async () => {
      const server = await serve(() => (server.requests.length === 1 ? 503 : 200));
      await backlog(
        [f.sendPort("out", { transport: "http", url: server.url, batchSize: 5, retryRule: "hourly", ordered })],
        3,
      );
      await until(() => server.requests.length === 1);
      await red.messages({ state: "retrying" }, ordered ? 1 : 3);
      await red.api("ports/out/pause", {});
      red.send("out", { payload: 3 });
      await red.messages({}, 4);
      await red.api("messages/resume", { where: { state: "retrying" } });
      await red.api("ports/out/start", {});
      await red.messagesAtRest({ state: "done" }, 4);
      const keysOf = (text) =>
        server.requests.filter((request) => request.text === text).map(({ headers }) => headers["idempotency-key"]);
      const [key] = keysOf("[0,1,2]");
      assert.deepEqual([keysOf("[0,1,2]"), keysOf("[3]").length, server.requests.length], [[key, key], 1, 3]);
    });

    it(`waits for ${kind} port's batch to fill`, async () => {
      await red.reset([f.broker(), ...f.sink("out", { batchSize: 3, batchWait: 3600, ordered })]);
      for (const n of upTo(3)) {
        red.send("out", { payload: n });
        await red.messages({}, n + 1);
      }
      assert.deepEqual(payloads(await red.seenAtRest("out.out")), [[0, 1, 2]]);
    });
  }

  it("holds messages above its rate", async () => {
    await backlog(f.sink("out", { rate: 0.001 }), 3);
    await red.messagesAtRest({ state: "done" });
    await red.status("out", /^2 waiting$/);
  });

  it("holds messages outside its window", async () => {
    const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    const window = (from, to) => ({ window: { from: inHours(from), to: inHours(to), timeZone: "UTC" } });
    await red.reset([f.broker(), ...f.sink("closed", window(2, -2)), ...f.sink("open", window(-2, 2))]);
    red.send("closed", { payload: 1 });
    red.send("open", { payload: 1 });
    await red.seenAtRest("open.out");
    await red.status("closed", /^outside its window · 1 waiting$/);
  });

  it("spends no attempts while its breaker is open, tries different messages, and closes on a success", async () => {
    let isUp = false;
    const server = await serve(({ text }) => (isUp && text !== "0" ? 200 : 503));
    await backlog(
      [f.sendPort("out", { transport: "http", url: server.url, breaker: 2, concurrency: 1, retryRule: "twice" })],
      6,
    );
    await until(() => new Set(server.requests.map(({ text }) => text)).size === 6 && server.requests.length > 9);
    await red.status("out", /^breaker open/);
    assert.equal(
      (await red.messages({}, 6)).reduce((sum, { attempts }) => sum + attempts, 0),
      2,
    );
    isUp = true;
    await red.messages({ state: "done" }, 5);
  });
});
