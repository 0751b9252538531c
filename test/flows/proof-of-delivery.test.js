const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { newLog, startTcpServer } = require("../support/destinations.js");
const f = require("../support/flows.js");
const { freePort } = require("../support/scratch.js");
const { describeFlows, numbered, payloads, upTo } = require("../support/suite.js");
const {
  HOST,
  asLines,
  texts,
  completed,
  wired,
  tcpOut,
  webSocketOut,
  failures,
  closingAfterEach,
} = require("./proof.js");

const { node } = f;

describeFlows(
  "Proof of delivery",
  (red) => {
    const closing = closingAfterEach();

    describe("by a Complete node", () => {
      const UNPROVEN = {
        "tcp out": async () => tcpOut(await freePort()),
        "websocket out": async () => webSocketOut("websocket-client", `ws://${HOST}:${await freePort()}`),
        "udp out": async () =>
          node("udp out", "to", { name: "to", addr: HOST, port: await freePort(), multicast: "false" }),
        "tcp request": async () =>
          node("tcp request", "to", { name: "to", server: HOST, port: await freePort(), out: "immed" }, []),
        function: () => f.func("to", "setTimeout(() => flow.set('sent', msg.payload), 10)"),
      };
      for (const [type, make] of Object.entries(UNPROVEN)) {
        it(`is not taken from ${type}: the port holds its messages, and names the ways out`, async () => {
          await red.reset(completed(await make(), "auto"));
          red.send("out", ...numbered(20));
          const { text } = await red.status("out", /20 waiting/);
          assert.match(text, new RegExp(`${type} "to".*outcome success.*"${type}" to the broker's confirmingTypes`));
          await red.messagesAtRest({ state: "queued" }, 20);
        });
      }

      it("is taken from an unknown type once the broker lists it", async () => {
        const log = newLog();
        const [sink, broker] = [node("sink", "to", log), f.broker()];
        await red.reset(completed(sink, "auto", {}, broker));
        red.send("out", ...numbered(3));
        await red.status("out", /confirmingTypes.*3 waiting/);
        await red.atRest();
        assert.deepEqual(log.lines(), []);
        await red.deploy(completed(sink, "auto", {}, { ...broker, confirmingTypes: ["sink"] }), "nodes");
        await red.messagesAtRest({ state: "done" }, 3);
        assert.deepEqual(log.lines(), texts(3));
      });

      it("is not taken on the way to another port, or behind a receive port", async () => {
        const log = newLog();
        await red.reset([
          f.broker(),
          f.sendPort("out", {}, "to"),
          node("sink", "to", log),
          node("complete", "complete", { scope: ["to"] }, "next"),
          ...f.sink("next"),
          f.receivePort("in", {}, "other"),
          node("sink", "other", log),
          node("complete", "complete-other", { scope: ["other"] }, "ack"),
          f.acknowledge(),
        ]);
        for (const port of ["out", "in"]) {
          red.send(port, { payload: 1 });
          await red.status(port, /confirmingTypes.*1 waiting/);
        }
        await red.atRest();
        assert.deepEqual(log.lines(), []);
      });

      it("is not made up for by an acknowledge node beside the only destination", async () => {
        const server = closing(await startTcpServer());
        await red.reset([f.broker(), f.sendPort("out", {}, ["to", "ack"]), tcpOut(server.port), f.acknowledge()]);
        red.send("out", ...asLines(1));
        await red.status("out", /confirmingTypes.*1 waiting/);
        await red.atRest();
        assert.deepEqual(server.lines, []);
      });

      it("is not waited for from a node that never completes, which would act on every retry", async () => {
        const log = newLog();
        await red.reset(completed(node("query", "to", log, []), "success", { retryRule: "quick", timeout: 0.05 }));
        red.send("out", { payload: 1 });
        await red.status("out", /never tells a Complete node.*Wire its output.*1 waiting/);
        await red.atRest();
        assert.deepEqual(log.lines(), []);
      });

      it("is not taken from a node that warns and completes", async () => {
        const log = newLog();
        await red.reset(completed(node("sink", "to", log), "success"));
        red.send("out", { payload: 0 }, { payload: "unfit" }, { payload: 1 });
        await red.messagesAtRest({ state: "done" }, 2);
        assert.match((await failures(red, 1))[0].description, /gave up on the message, with a warning/);
        assert.deepEqual(log.lines(), texts(2));
      });

      it("is taken from a function that awaits its work", async () => {
        await red.reset(
          completed(f.func("to", "await new Promise((go) => setTimeout(go, 10)); node.warn('saved')"), "auto"),
        );
        red.send("out", { payload: 1 });
        await red.messages({ state: "done" });
        await red.logged(/saved/);
      });

      it("is not taken from an http request that was never made", async () => {
        await red.reset(completed(node("http request", "to", { method: "POST", url: `ftp://${HOST}/` }, []), "auto"));
        red.send("out", { payload: 1 });
        assert.match((await failures(red, 1))[0].description, /gave up on the message/);
      });
    });

    describe("by a node of unknown type beside the acknowledge node", () => {
      const SIDE = (log) => [node("debug", "log", {}), node("ui_text", "widget", newLog()), node("sink", "side", log)];
      const beside = (nodes, outcome, broker = f.broker()) => [
        broker,
        f.sendPort("out", {}, ["to", "ack"]),
        ...nodes,
        f.acknowledge("ack", outcome),
      ];
      const ALONE = {
        "that has no output": [(log) => [node("sink", "to", log)], /sink.*only destination.*success.*confirmingTypes/],
        "whose output is unwired": [(log) => [node("query", "to", log, [])], /query.*Wire its output.*success/],
        "whose output goes to a debug node": [
          (log) => [node("query", "to", log, "log"), node("debug", "log", {})],
          /query.*Wire its output/,
        ],
        "behind a function and link nodes": [
          (log) => [
            f.func("to", "return msg", "from"),
            node("link out", "from", { links: ["there"] }),
            node("link in", "there", { links: ["from"] }, "sink"),
            node("sink", "sink", log),
          ],
          /sink.*only destination/,
        ],
      };
      for (const [name, [nodes, advice]] of Object.entries(ALONE)) {
        it(`is not taken from one ${name}`, async () => {
          const log = newLog();
          await red.reset(beside(nodes(log), "auto"));
          red.send("out", ...numbered(3));
          assert.match((await red.status("out", /3 waiting/)).text, advice);
          await red.atRest();
          assert.deepEqual(log.lines(), []);
        });
      }

      it("is not taken on one output of a switch, although another has a real destination", async () => {
        const log = newLog();
        const rules = [{ t: "true" }, { t: "else" }];
        await red.reset([
          f.broker(),
          f.sendPort("out", {}, "which"),
          node("switch", "which", { property: "payload", rules, outputs: 2 }, "query", ["sink", "ack"]),
          node("query", "query", log, "ack"),
          node("sink", "sink", log),
          f.acknowledge(),
        ]);
        red.send("out", { payload: false });
        await red.status("out", /sink.*only destination.*1 waiting/);
        await red.atRest();
        assert.deepEqual(log.lines(), []);
      });

      it("is taken with either way out", async () => {
        for (const [outcome, confirmingTypes] of [
          ["success", []],
          ["auto", ["sink"]],
        ]) {
          const log = newLog();
          await red.reset(beside([node("sink", "to", log)], outcome, f.broker({ confirmingTypes })));
          red.send("out", ...numbered(3));
          await red.messagesAtRest({ state: "done" }, 3);
          assert.deepEqual(log.lines(), texts(3));
        }
      });

      it("is not asked of side branches beside a real destination", async () => {
        const [log, side] = [newLog(), newLog()];
        const port = f.sendPort("out", {}, ["query", "log", "widget", "side"]);
        await red.reset([f.broker(), port, node("query", "query", log, "ack"), ...SIDE(side), f.acknowledge()]);
        red.send("out", ...numbered(3));
        await red.messagesAtRest({ state: "done" }, 3);
        assert.deepEqual([log.lines(), side.lines()], [texts(3), texts(3)]);
      });

      it("is not asked of a widget beside a function that fills a cache", async () => {
        const log = newLog();
        await red.reset([
          f.broker(),
          f.sendPort("out", {}, "cache"),
          f.func("cache", "flow.set('last', msg.payload); return msg", ["widget", "ack"]),
          node("ui_text", "widget", log),
          f.acknowledge(),
        ]);
        red.send("out", ...numbered(3));
        await red.messagesAtRest({ state: "done" }, 3);
        assert.deepEqual(log.lines(), texts(3));
      });
    });

    describe("by a file node", () => {
      const NAMES = {
        "a fixed name": (file) => ({ filename: file, filenameType: "str" }),
        "a name from the message": () => ({ filename: "name", filenameType: "msg" }),
      };
      const fileNode = (naming, ...outputs) =>
        node("file", "to", { ...naming, appendNewline: true, overwriteFile: "false" }, ...outputs);

      for (const [name, naming] of Object.entries(NAMES)) {
        it(`is not given while the folder of ${name} is missing, and is once it is there`, async () => {
          const { file, lines } = newLog("missing");
          await red.reset(wired(fileNode(naming(file), "ack"), { retryRule: "twice" }));
          red.send("out", ...numbered(5, () => ({ name: file })));
          assert.match((await failures(red, 5))[4].description, /raised an error/);
          fs.mkdirSync(path.dirname(file));
          await red.api("messages/resume", { where: { port: "out" } });
          await red.messagesAtRest({ state: "done" }, 5);
          assert.deepEqual(lines().toSorted(), texts(5));
        });
      }

      it("is not given on a full disk", async function () {
        if (!fs.existsSync("/dev/full")) this.skip();
        await red.reset(completed(fileNode({ filename: "/dev/full", filenameType: "str" }, []), "auto"));
        red.send("out", ...numbered(5));
        for (const { description } of await failures(red, 5)) assert.match(description, /raised an error/);
      });

      it("is not given for a message with no payload or no name", async () => {
        const { file, lines } = newLog();
        await red.reset(completed(fileNode({ filename: "name", filenameType: "msg" }, []), "auto"));
        red.send("out", { name: file }, { payload: "nameless" }, { name: file, payload: 0 });
        await failures(red, 2);
        await red.messagesAtRest({ state: "done" });
        assert.deepEqual(lines(), ["0"]);
      });
    });

    describe("by a node that answers with a new object", () => {
      it("fails once, with no retry, and names the fix", async () => {
        const log = newLog();
        await red.reset(wired(node("device", "to", log, "ack"), { retryRule: "twice" }));
        red.send("out", ...numbered(3));
        for (const { description } of await failures(red, 3))
          assert.match(description, /keep the message's properties/);
        assert.deepEqual(log.lines(), texts(3));
      });

      it("fails once although an earlier attempt is still unanswered", async () => {
        const log = newLog();
        await red.reset(wired(node("device", "to", log, "ack"), { retryRule: "hourly", timeout: 0.5 }));
        red.send("out", { payload: "unheard" });
        await red.messages({ state: "retrying" });
        red.send("out", { payload: 0 });
        assert.match((await failures(red, 1))[0].description, /keep the message's properties/);
        assert.deepEqual(log.lines(), ["0"]);
      });

      const between = (to, broker) => [f.broker(broker), f.receivePort("in", {}, "to"), to, ...f.sink("out")];

      it("does not deliver a reading whose message it suspends", async () => {
        await red.reset(between(node("device", "to", newLog(), "out")));
        red.send("in", ...numbered(3));
        await failures(red, 3);
        await red.messagesAtRest({}, 3);
        assert.equal(red.probes["out.out"], undefined);
      });

      for (const type of ["early device", "renaming device"]) {
        it(`fails once at a node like "${type}", behind a port and between ports`, async () => {
          for (const [makePort, to] of [
            [f.sendPort, "ack"],
            [f.receivePort, "out"],
          ]) {
            const log = newLog();
            const port = makePort("in", { retryRule: "twice" }, "to");
            await red.reset([f.broker(), port, node(type, "to", log, to), ...f.sink("out"), f.acknowledge()]);
            red.send("in", ...numbered(3));
            for (const { description } of await failures(red, 3))
              assert.match(description, /keep the message's properties/);
            await red.messagesAtRest({}, 3);
            assert.deepEqual([log.lines(), red.probes["out.out"]], [texts(3), undefined]);
          }
        });
      }

      it("is followed where the node says that it is done, and then passes its message on", async () => {
        await red.reset(between(node("early device", "to", newLog(), "out")));
        red.send("in", ...numbered(3, () => ({ keep: true })));
        await red.messagesAtRest({ state: "done" }, 6);
        assert.deepEqual(payloads(red.probes["out.out"]), upTo(3));
      });

      it("is not mistaken for one that is busy with a message from outside", async () => {
        const log = newLog();
        await red.reset(between(node("slow", "to", log, "out")));
        red.send("to", { payload: 300 });
        red.send("in", { payload: 500 });
        await red.messagesAtRest({ state: "done" }, 3);
        assert.deepEqual(payloads(red.probes["out.out"]).toSorted(), [300, 500]);
      });

      it("does not lose a message from outside that it took for such an answer", async () => {
        const port = f.receivePort("in", {}, "to");
        await red.reset([f.broker(), port, node("slow", "to", newLog(), "out"), ...f.sink("out")]);
        red.send("to", { payload: 500 });
        red.send("in", { payload: 2500 });
        assert.equal((await red.seen("out.out"))[0].payload, 500);
      });

      it("is followed where the node can be set to keep the message", async () => {
        const log = newLog();
        await red.reset(between(node("modbus-write", "to", log, "out")));
        red.send("in", ...numbered(3));
        await red.messagesAtRest({ state: "done" }, 6);
        assert.deepEqual([log.lines(), red.probes["out.out"].length], [texts(3), 3]);
      });

      it("is not mistaken for one that also passes its message on", async () => {
        await red.reset(between(node("progress", "to", newLog(), "out")));
        red.send("in", { payload: "a" });
        await red.messagesAtRest({ state: "done" }, 3);
        assert.deepEqual(payloads(red.probes["out.out"]).toSorted(), ["a", "under way"]);
      });
    });

    it("is given for each of five messages by a node that can hold only one", async () => {
      const log = newLog();
      await red.reset(wired(node("ftp in", "to", log, "ack"), { retryRule: "twice" }));
      red.send("out", ...numbered(5));
      await red.messagesAtRest({ state: "done" }, 5);
      assert.deepEqual(log.lines(), texts(5));
    });

    it("names a node behind the port that is missing", async () => {
      await red.reset([
        f.broker(),
        f.sendPort("out", {}, "to"),
        { ...f.func("to", "return msg", "ack"), libs: [{ var: "node", module: "os" }] },
        f.acknowledge(),
      ]);
      await red.status("out", /function "to" is missing or did not start/);
    });
  },
  ["SQLite", "Node-RED 5"],
);
