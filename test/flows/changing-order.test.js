const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");

const keys = (n) => ({ customer: n % 2, region: "north" });

describeFlows(
  "A change of order over a backlog",
  (red, serve) => {
    const BY_CUSTOMER = { ordered: true, orderKey: "customer" };
    const CHANGES = {
      "from none to a key": [{}, BY_CUSTOMER],
      "from one key to another": [{ ordered: true, orderKey: "region" }, BY_CUSTOMER],
      "from one lane to a key": [{ ordered: true }, BY_CUSTOMER],
      "from a key to one lane": [BY_CUSTOMER, { ordered: true }],
    };
    for (const [change, [before, after]] of Object.entries(CHANGES)) {
      it(`lets no new message pass those that wait: ${change}`, async () => {
        const taken = [];
        let isUp = false;
        const { url, requests } = await serve(({ text }) => (isUp ? taken.push(Number(text)) && 200 : 503));
        const broker = f.broker();
        const flow = (order) => [broker, f.sendPort("out", { transport: "http", url, retryRule: "hourly", ...order })];
        await red.reset(flow(before));
        red.send("out", ...numbered(6, keys));
        const retrying = before.ordered ? (before === BY_CUSTOMER ? 2 : 1) : 6;
        await red.messages({ state: "retrying" }, retrying);
        await red.deploy(flow(after), "nodes");
        isUp = true;
        red.send("out", ...numbered(10, keys).slice(6));
        await red.messagesAtRest({}, 10);
        await until(async () => {
          await red.api("messages/resume", { where: { state: "retrying" } });
          return taken.length === 10;
        }, `all of ${requests.length} requests`);
        await red.atRest();
        const laneOf = (n) => (after.orderKey ? n % 2 : 0);
        const inLanes = (all) => [0, 1].map((lane) => all.filter((n) => laneOf(n) === lane));
        assert.deepEqual(inLanes(taken), inLanes(upTo(10)));
      });
    }

    it("lets the backlog go first when the port is no longer ordered", async () => {
      const broker = f.broker();
      const { url, requests } = await serve(({ text }) => (text === "0" ? 400 : 200));
      const flow = (ordered) => [broker, f.sendPort("out", { transport: "http", url, concurrency: 1, ordered })];
      await red.reset(flow(true));
      red.send("out", ...numbered(4));
      await red.messages({ state: "suspended" });
      await red.messages({ state: "queued" }, 3);
      await red.deploy(flow(false));
      red.send("out", { payload: 4 });
      await until(() => requests.at(-1).text === "4");
      await red.atRest();
      assert.deepEqual(
        requests.map(({ text }) => Number(text)),
        upTo(5),
      );
    });

    it("keeps a receive port's new messages behind a suspended one, by a key that the pipeline finds", async () => {
      const broker = f.broker();
      const flow = (orderKey) => [
        broker,
        f.receivePort("in", { format: "json", ordered: true, orderKey }, "check"),
        f.func("check", "if (msg.payload.n === 0 && !flow.get('mended')) throw new Error('bad'); return msg", "out"),
        f.func("mend", "flow.set('mended', msg.payload); return msg", "mended"),
        f.probe("mended"),
        ...f.sink("out", { ordered: true }),
      ];
      const documents = (...ns) => ns.map((n) => ({ payload: JSON.stringify({ n, ...keys(n) }) }));
      const delivered = async (count) => payloads(await red.seenAtRest("out.out", count)).map(({ n }) => n);
      await red.reset(flow("payload.region"));
      red.send("in", ...documents(0, 1, 2));
      await red.messages({ state: "suspended" });
      await red.messages({ state: "queued" }, 2);
      await red.deploy(flow("payload.customer"));
      red.send("in", ...documents(4, 3));
      assert.deepEqual(await delivered(2), [1, 3]);
      red.send("mend", { payload: true });
      await red.seenAtRest("mended");
      await red.api("messages/resume", { where: { state: "suspended" } });
      assert.deepEqual(await delivered(5), [1, 3, 0, 2, 4]);
    });

    it("gives the new lane to a message whose run is under way during the deploy", async () => {
      const broker = f.broker();
      const wait = "while (!flow.get('go')) await new Promise((next) => setTimeout(next, 10)); return msg";
      let isUp = false;
      const { url, requests } = await serve(() => (isUp ? 200 : 503));
      const flow = (order) => [
        broker,
        f.receivePort("in", {}, ["out", "slow"]),
        f.func("slow", wait, "ack"),
        f.acknowledge(),
        f.func("go", "flow.set('go', true)"),
        f.sendPort("out", { transport: "http", url, retryRule: "hourly", ...order }),
      ];
      await red.reset(flow({ ordered: true }));
      red.send("in", { payload: 0, customer: 1 });
      await red.messages({ state: "active" });
      await red.deploy(flow(BY_CUSTOMER), "nodes");
      await red.status("out", /ready/);
      red.send("go", {});
      await red.messages({ state: "retrying" });
      isUp = true;
      red.send("in", { payload: 1, customer: 1 });
      await red.messages({ port: "in", state: "done" }, 2);
      await red.api("messages/resume", { where: { state: "retrying" } });
      await red.messagesAtRest({ port: "out", state: "done" }, 2);
      assert.deepEqual(
        requests.map(({ text }) => text),
        ["0", "0", "1"],
      );
    });
  },
  ["SQLite", "PostgreSQL"],
);
