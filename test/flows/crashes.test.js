const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, sorted, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");

describeFlows("Crashes", (red, serve) => {
  const restart = async () => {
    await red.kill();
    await red.start();
  };

  it("still has every message that got a receipt, with its types", async () => {
    const broker = f.broker();
    const payload = {
      map: new Map([[1, new Set(["a"])]]),
      bytes: Buffer.from([0, 255]),
      date: new Date(5),
      big: 2n ** 70n,
    };
    await red.reset([broker, f.receivePort("in", { retryRule: "missing" }, [], "receipt"), f.probe("receipt")]);
    red.send("in", ...upTo(5).map(() => ({ payload })));
    await red.seen("receipt", 5);
    await restart();
    await red.deploy([broker, f.receivePort("in", {}, "out"), ...f.sink("out")]);
    assert.deepEqual(payloads(await red.seen("out.out", 5)), Array(5).fill(payload));
  });

  it("keeps the wait of a retry, and a pause", async () => {
    const server = await serve(() => 503);
    await red.reset([
      f.broker(),
      f.sendPort("out", { transport: "http", url: server.url, retryRule: "hourly" }),
      ...f.sink("paused"),
      ...f.sink("other"),
    ]);
    await red.api("ports/paused/pause", {});
    red.send("out", { payload: 1 });
    red.send("paused", { payload: 1 });
    await red.messages({ state: "retrying,queued" }, 2);
    await red.messages({ state: "retrying" });
    await restart();
    red.send("other", { payload: 1 });
    await red.messages({ state: "done" });
    assert.deepEqual(
      (await red.messages({}, 3)).map(({ state }) => state),
      ["retrying", "queued", "done"],
    );
    assert.equal(server.requests.length, 1);
  });

  it("suspends the one message that kills the process, and delivers the other 49", async function () {
    this.timeout(300_000);
    const killer = `if (msg.payload === 20) global.get("process").kill(global.get("process").pid, "SIGKILL"); return msg`;
    await red.reset([f.broker(), f.receivePort("in", {}, "killer"), f.func("killer", killer, "out"), ...f.sink("out")]);
    await red.api("ports/in/pause", {});
    red.send("in", ...numbered(50));
    await red.messages({ state: "queued" }, 50);
    await red.api("ports/in/start", {}).catch(() => {});
    for (let crashes = 1; crashes <= 5; crashes++) {
      await until(() => !red.alive, `crash ${crashes}`, 60_000);
      await red.start({ mayDie: true });
    }
    await red.messages({ port: "out", state: "done" }, 49);
    const [{ failure, attempts }] = await red.messages({ state: "suspended" });
    assert.deepEqual([failure.reason, attempts], ["poison", 0]);
    assert.deepEqual(sorted([...new Set(payloads(red.probes["out.out"]))]), upTo(50).toSpliced(20, 1));
  });
});
