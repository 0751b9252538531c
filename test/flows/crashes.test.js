const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, sorted, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { QUICK_START } = require("./support.js");

describeFlows(
  "Crashes",
  (red, serve) => {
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
      assert.deepEqual(payloads(await red.seenAtRest("out.out", 5)), Array(5).fill(payload));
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
        (await red.messagesAtRest({}, 3)).map(({ state }) => state),
        ["retrying", "queued", "done"],
      );
      assert.equal(server.requests.length, 1);
    });

    it("suspends the one message that kills the process, and delivers the other 49", async function () {
      this.timeout(300_000);
      const killer = `if (msg.payload === 20) global.get("process").kill(global.get("process").pid, "SIGKILL"); return msg`;
      await red.reset([
        f.broker(),
        f.receivePort("in", {}, "killer"),
        f.func("killer", killer, "out"),
        ...f.sink("out"),
      ]);
      await red.api("ports/in/pause", {});
      red.send("in", ...numbered(50));
      await red.messages({ state: "queued" }, 50);
      await red.api("ports/in/start", {}).catch(() => {});
      for (let crashes = 1; crashes <= 5; crashes++) {
        await until(() => !red.alive, `crash ${crashes}`, 60_000);
        await red.start({ mayDie: true });
      }
      await red.messages({ port: "out", state: "done" }, 49);
      const [{ failure, attempts }] = await red.messagesAtRest({ state: "suspended" });
      assert.deepEqual([failure.reason, attempts], ["poison", 0]);
      assert.deepEqual(sorted([...new Set(payloads(red.probes["out.out"]))]), upTo(50).toSpliced(20, 1));
    });

    describe("Through a crash", () => {
      it("an ordered port repeats what was in flight first, under its id, and a stopped key stays stopped", async () => {
        let crashed = false;
        const server = await serve(({ text }) => (text === "bad" ? 400 : text === "2" && !crashed ? undefined : 200));
        await red.reset([
          f.broker(),
          f.sendPort("out", { transport: "http", url: server.url, ordered: true, orderKey: "topic" }),
        ]);
        red.send("out", { topic: "b", payload: "bad" }, { topic: "b", payload: "held" });
        await red.messages({ state: "suspended" });
        red.send("out", ...numbered(5, () => ({ topic: "a" })));
        await red.messages({}, 7);
        await until(() => server.requests.length === 4);
        crashed = true;
        await restart();
        const done = await red.messagesAtRest({ state: "done" }, 5);
        assert.deepEqual(
          server.requests.map(({ text }) => text),
          ["bad", "0", "1", "2", "2", "3", "4"],
        );
        assert.deepEqual(
          [server.requests.slice(3, 5).map(({ headers }) => headers["idempotency-key"]), done[2].attempts],
          [[done[2].id, done[2].id], 1],
        );
        await red.messages({ state: "queued" });
      });

      it("a result and an error message that were being handled come again, and a key is still a duplicate", async () => {
        const server = await serve(() => 400);
        await red.reset([
          f.broker(),
          ...f.httpPort("in", { dedupeKey: "payload" }, "out"),
          f.sendPort("out", { transport: "http", url: server.url, routeFailures: true }, "seen"),
          f.deadLetter("dl", {}, "seen"),
          f.probe("seen", "work"),
          f.func("work", "await new Promise(() => {})", "ack"),
          f.acknowledge(),
        ]);
        const { id } = (await red.post("/in", "a")).body;
        await red.seen("seen", 2);
        await restart();
        const ids = (await red.seenAtRest("seen", 4, { active: 2 })).map(({ esb }) => esb.id);
        assert.deepEqual(ids.slice(2).toSorted(), ids.slice(0, 2).toSorted());
        assert.deepEqual((await red.post("/in", "a")).body, { id, status: "duplicate" });
        await red.atRest({ active: 2 });
        assert.equal(server.requests.length, 1);
      });
    });

    describe("A message that was in flight in two crashes", () => {
      it("runs, and lets the others run, while another broker's store is away", async () => {
        fs.writeFileSync(red.path("blocked"), "");
        await red.reset([
          f.broker(),
          f.sendPort("out", {}, "seen"),
          f.probe("seen", "never"),
          f.func("never", "await new Promise(() => {})", "ack"),
          f.acknowledge(),
          ...f.sink("bystander"),
          f.broker({ id: "away", path: "blocked/esb.sqlite" }),
          ...f.sink("elsewhere", { broker: "away" }),
        ]);
        red.send("out", { payload: 1 });
        for (const runs of [1, 2]) {
          await red.seen("seen", runs);
          await restart();
        }
        await red.seen("seen", 3);
        red.send("bystander", { payload: 2 });
        assert.equal((await red.seen("bystander.out"))[0].payload, 2);
      });
    });
  },
  ["SQLite", "PostgreSQL"],
  QUICK_START,
);
