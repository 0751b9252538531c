const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, sorted, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");

const delay = (id, to, milliseconds) =>
  f.node("delay", id, { pauseType: "delay", timeout: milliseconds, timeoutUnits: "milliseconds" }, to);

describeFlows(
  "Deploys",
  (red, serve) => {
    for (const type of ["full", "flows", "nodes"]) {
      it(`delivers a backlog in order, once, through ${type} deploys`, async () => {
        const broker = f.broker();
        const flow = (n) => [
          broker,
          f.receivePort("in", { concurrency: 8 }, "slow"),
          delay("slow", "out", 10 + n),
          ...f.sink("out", { ordered: true }),
        ];
        await red.reset(flow(0));
        red.send("in", ...numbered(300));
        await red.messages({ port: "in" }, 300);
        for (const n of [1, 2, 3]) await red.deploy(flow(n), type);
        const sent = await red.messagesAtRest({ port: "out", state: "done" }, 300);
        assert.deepEqual([...new Set(payloads(red.probes["out.out"]))], upTo(300));
        assert.deepEqual(new Set(sent.map(({ attempts }) => attempts)), new Set([1]));
        assert.doesNotMatch(red.log, /\[error\]/);
      });
    }

    it("runs again what a delay node discards as it closes, with no attempt spent", async () => {
      const broker = f.broker();
      const flow = (wait) => [
        broker,
        f.receivePort("in", {}, ["seen", "out"]),
        f.probe("seen", "slow"),
        delay("slow", "out", wait),
        ...f.sink("out"),
      ];
      await red.reset(flow(3_600_000));
      red.send("in", { payload: 1 });
      await red.seen("seen");
      await red.deploy(flow(1), "nodes");
      await red.messagesAtRest({ port: "out", state: "done" }, 2);
      assert.deepEqual(
        red.probes.seen.map(({ esb }) => esb.attempt),
        [1, 1],
      );
    });

    it("leaves alone the runs that a partial deploy does not touch", async () => {
      const broker = f.broker();
      const hold = f.func("hold", `await new Promise((go) => flow.set("go", go)); return msg`, "ack");
      const flow = (code) => [
        broker,
        f.receivePort("in", {}, "seen"),
        f.probe("seen", "hold"),
        hold,
        f.acknowledge(),
        f.func("go", code),
      ];
      await red.reset(flow(""));
      red.send("in", { payload: 1 });
      await red.seen("seen");
      await red.deploy(flow(`flow.get("go")()`), "nodes");
      red.send("go", {});
      await red.messagesAtRest({ state: "done" });
      assert.equal(red.probes.seen.length, 1);
    });

    it("sees a lost branch although its port is stopped as the run ends", async () => {
      const server = await serve(() => new Promise(() => {}));
      const broker = f.broker();
      const flow = (timeout) => [
        broker,
        f.receivePort("in", {}, ["lose", "seen"]),
        f.func("lose", "if (msg.never) node.send(msg)", "lost"),
        ...f.sink("lost", { timeout }),
        f.probe("seen", "hold"),
        f.func("hold", `await new Promise((go) => flow.set("go", go)); return msg`, "out"),
        ...f.sink("out"),
        // The first lets the run go on as it closes. The second's delivery keeps the deploy from ending meanwhile.
        {
          ...f.func("closing", `// ${timeout}`),
          finalize: `flow.get("go")()`,
        },
        f.sendPort("slow", { transport: "http", url: server.url, timeout }),
      ];
      await red.reset(flow(30));
      red.send("slow", { payload: 1 });
      red.send("in", { payload: 1 });
      await red.seen("seen");
      await until(() => server.requests.length > 0);
      await red.deploy(flow(40), "nodes");
      await until(async () => red.probes.seen.length > 1 || (await red.counts("in")).active === 0);
      // The slow delivery and the repeated run both stay open.
      await red.atRest({ active: 2 });
      assert.equal((await red.counts("in")).done, 0);
    });

    it("restarts a subflow that names its broker by a property when a partial deploy restarts that broker", async () => {
      const broker = f.broker();
      const on = (z, ...nodes) => nodes.map((node) => ({ ...node, z, x: 1, y: 1 }));
      const flow = (retention) => [
        { ...broker, retention },
        { id: "tab", type: "tab" },
        { id: "sub", type: "subflow", name: "sub", in: [{ wires: [{ id: "out" }] }], out: [] },
        ...on("sub", ...f.sink("out", { name: "Out", broker: "${BROKER}" })),
        ...on(
          "tab",
          f.receivePort("in", {}, "one"),
          f.node("subflow:sub", "one", { env: [{ name: "BROKER", type: "conf-type", value: "broker" }] }),
        ),
      ];
      await red.reset(flow(100));
      await red.deploy(flow(200), "nodes");
      red.send("in", { payload: "from a run" });
      red.send("one", { payload: "from outside" });
      await red.messages({ port: "Out", state: "done" }, 2);
      await red.deploy(flow("wrong"), "flows");
      await red.deploy(flow(300), "flows");
      red.send("one", { payload: "after a wrong setting" });
      const delivered = payloads(await red.seenAtRest("one-out.out", 3));
      assert.deepEqual(delivered.sort(), ["after a wrong setting", "from a run", "from outside"]);
    });

    it("keeps a port's messages when it is renamed, or replaced by a node of its name", async () => {
      const broker = f.broker();
      await red.reset([broker, f.sendPort("out", {})]);
      red.send("out", { payload: 1 });
      await red.messages({});
      await red.deploy([broker, f.sendPort("out", { name: "renamed" })]);
      await red.messages({ port: "renamed" });
      await red.deploy([broker, ...f.sink("new", { name: "renamed" })]);
      assert.deepEqual(payloads(await red.seenAtRest("new.out")), [1]);
    });

    it("shows a deleted port's messages as an orphaned port, from which they can be moved", async () => {
      const broker = f.broker();
      await red.reset([broker, f.sendPort("old", {})]);
      red.send("old", ...numbered(3));
      await red.messages({}, 3);
      await red.deploy([broker, ...f.sink("new")]);
      const { orphaned, counts } = (await red.api("ports")).find(({ name }) => name === "old");
      assert.deepEqual([orphaned, counts.queued], [true, 3]);
      await red.api("messages/resume", { where: { port: "old" }, to: "new" });
      assert.deepEqual(sorted(payloads(await red.seenAtRest("new.out", 3))), upTo(3));
    });

    it("refuses a second port of one name, naming both, and keeps the first running", async () => {
      await red.reset([f.broker(), ...f.sink("first"), ...f.httpPort("second", { name: "first" }, [])]);
      await red.status("second", /"first" is used twice.*node first.*node second/);
      assert.equal((await red.post("/second", "x")).status, 503);
      red.send("first", { payload: 1 });
      await red.seenAtRest("first.out");
    });

    it("stays paused over a deploy, and spends no attempts", async () => {
      const flow = [f.broker(), ...f.sink("out")];
      await red.reset(flow);
      await red.api("ports/out/pause", {});
      red.send("out", { payload: 1 });
      await red.messages({ state: "queued" });
      await red.deploy(flow);
      await red.status("out", /^paused · 1 waiting$/);
      await red.api("ports/out/start", {});
      assert.equal((await red.seenAtRest("out.out"))[0].esb.attempt, 1);
    });

    for (const [settings, text] of [
      [{ timeout: "soon" }, /^timeout: must be a number above 0/],
      [{ retryRule: "patient" }, /^retryRule: .*"patient"/],
      [{ transport: "http" }, /^url: /],
      [{ transport: "http", url: "${NO_SUCH_VARIABLE}" }, /^url: .*NO_SUCH_VARIABLE.* is not set/],
      [{ ordered: true, orderKey: "a..b" }, /^orderKey: /],
      [{ backup: "nobody" }, /^backup: .*"nobody"/],
      [{ backup: "spare" }, /^backup: .*leads back/],
      [{ backup: "spare", ordered: true }, /^backup: an ordered port/],
    ]) {
      it(`holds its messages and names the setting for ${JSON.stringify(settings)}`, async () => {
        await red.reset([f.broker(), ...f.sink("out", settings), ...f.sink("spare", { backup: "out" })]);
        red.send("out", { payload: 1 });
        assert.equal((await red.status("out", /1 waiting/)).fill, "red");
        await red.status("out", text);
        await red.messagesAtRest({ state: "queued" });
      });
    }

    it("holds what a receive port accepts until its pipeline is put right", async () => {
      const broker = f.broker();
      const flow = (expression) => [
        broker,
        f.receivePort("in", { format: "xml", promote: [{ name: "n", expression }] }, "out"),
        ...f.sink("out"),
      ];
      await red.reset(flow("/a["));
      red.send("in", { payload: "<a>1</a>" });
      await red.status("in", /^promote.*1 waiting/);
      await red.deploy(flow("/a"));
      assert.equal((await red.seenAtRest("out.out"))[0].esb.properties.n, "1");
    });

    describe("A delivery that fails while a deploy waits for it", () => {
      for (const [where, status, settings] of [
        ["its dead-letter node", 400, { routeFailures: true }],
        ["its backup port", 503, { backup: "spare", retryRule: "none" }],
      ]) {
        it(`still goes to ${where}`, async () => {
          const server = await serve(() => red.logged(/stopped last/).then(() => status));
          const flow = [
            f.broker(),
            f.sendPort("out", { transport: "http", url: server.url, ...settings }),
            f.deadLetter("letters", {}, "spare"),
            ...f.sink("spare"),
          ];
          await red.reset([...flow, { ...f.func("last", ""), finalize: `node.warn("stopped last")` }]);
          red.send("out", { payload: 1 });
          await until(() => server.requests.length > 0);
          await red.deploy(flow);
          assert.equal((await red.messages({ port: "out" }))[0].state, "failed");
          assert.equal((await red.seenAtRest("spare.out"))[0].payload, 1);
        });
      }
    });

    describe("A run that has reached a port of another broker", () => {
      it("starts again, with no attempt spent, if a deploy stops that broker", async () => {
        const [near, far] = [f.broker(), f.broker({ id: "far" })];
        const flow = (name) => [
          near,
          { ...far, name },
          f.receivePort("in", {}, ["out", "seen"]),
          f.probe("seen", "hold"),
          f.func("hold", `if (!flow.get("go")) await new Promise((go) => flow.set("go", go)); return msg`, "ack"),
          f.acknowledge(),
          f.func("go", `flow.get("go")()`),
          ...f.sink("out", { broker: "far" }),
        ];
        await red.reset(flow("before"));
        await red.status("out", /^ready$/);
        red.send("in", { payload: 1 });
        await red.seen("seen");
        await red.deploy(flow("after"), "nodes");
        red.send("go", {});
        const [{ state, attempts }] = await red.messages({ state: "done,suspended" });
        assert.deepEqual([state, attempts], ["done", 1]);
        await red.seenAtRest("seen", 2);
        assert.equal((await red.seenAtRest("out.out"))[0].payload, 1);
      });
    });

    describe("A partial deploy that cannot start, for want of a node type", () => {
      it("leaves the ports that it did not stop answering their senders", async () => {
        const flow = [f.broker(), ...f.httpPort("in", {}, "out"), ...f.sink("out")];
        await red.reset(flow);
        await red.status("in", /^ready$/);
        const { body: flows } = await red.request("GET", "/flows");
        const missing = { ...f.node("not-installed", "missing", {}), z: "tab", x: 1, y: 1 };
        await red.post("/flows", [...flows, missing], { "Node-RED-Deployment-Type": "nodes" });
        await red.logged(/Waiting for missing types/);
        let answer;
        red.post("/in", "a").then(
          (given) => (answer = given),
          () => {},
        );
        assert.equal((await until(() => answer, "the receipt")).status, 202);
        await red.deploy(flow, "nodes");
        assert.equal((await red.seenAtRest("out.out"))[0].payload, "a");
      });
    });
  },
  ["SQLite", "PostgreSQL", "Node-RED 5"],
);
