const assert = require("node:assert/strict");
const dgram = require("node:dgram");
const { once } = require("node:events");
const net = require("node:net");
const { WebSocket } = require("undici");
const { newLog, startTcpServer } = require("../support/destinations.js");
const f = require("../support/flows.js");
const { freePort } = require("../support/scratch.js");
const { describeFlows, numbered, payloads, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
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
  "Proof of delivery over a socket",
  (red) => {
    const closing = closingAfterEach();

    describe("with the outcome success", () => {
      it("fails at a tcp out that is not connected, and delivers when it is", async () => {
        const port = await freePort();
        const broker = f.broker();
        await red.reset(completed(tcpOut(port), "success", { concurrency: 20 }, broker));
        red.send("out", ...asLines(20));
        assert.match((await failures(red, 20))[0].description, /tcp out "to" is not connected/);
        const server = closing(await startTcpServer(port));
        await red.deploy(completed(tcpOut(port), "success", {}, broker));
        await red.api("messages/resume", { where: { port: "out" } });
        await red.messagesAtRest({ state: "done" }, 20);
        await until(() => server.lines.length >= 20);
        assert.deepEqual(server.lines.toSorted(), texts(20).toSorted());
      });

      it("delivers every message through a tcp out that closes after each", async () => {
        const server = closing(await startTcpServer());
        await red.reset(completed(tcpOut(server.port, { end: true }), "success"));
        red.send("out", ...asLines(10));
        await red.messagesAtRest({ state: "done" }, 10);
        await until(() => server.lines.length >= 10, "ten lines");
        assert.deepEqual(server.lines.toSorted(), texts(10));
      });

      /** Each gives the nodes, and how to connect a client that adds what it gets to a list. */
      const tcpClient = (port) => (got) => {
        const socket = net.connect(port, HOST).on("data", (data) => got.push(String(data)));
        return { close: () => socket.on("error", () => {}).destroy() };
      };
      const LISTENING = {
        "tcp out": (port) => [tcpOut(port, { beserver: "server" }), tcpClient(port)],
        "websocket out": () => [
          webSocketOut("websocket-listener", "/live"),
          (got) =>
            Object.assign(new WebSocket(`ws://${HOST}:${red.port}/live`), { onmessage: ({ data }) => got.push(data) }),
        ],
      };
      for (const [type, make] of Object.entries(LISTENING)) {
        it(`fails at a ${type} that listens with no client, and retries as soon as one comes`, async () => {
          const [nodes, connect] = make(await freePort());
          await red.reset(completed(nodes, "success", { retryRule: "hourly" }));
          red.send("out", { payload: "a" });
          await red.messages({ state: "retrying" });
          const got = [];
          closing(connect(got));
          await red.messagesAtRest({ state: "done" });
          await until(() => got.length > 0);
          assert.deepEqual(got, ["a"]);
        });
      }

      it("keeps a batch to one topic at a websocket out that sends the whole message", async () => {
        const [nodes, connect] = LISTENING["websocket out"]();
        const whole = nodes.map((each) => (each.path ? { ...each, wholemsg: "true" } : each));
        await red.reset(completed(whole, "success", { batchSize: 2, batchWait: 3600, retryRule: "hourly" }));
        const got = [];
        await once(closing(connect(got)), "open");
        red.send("out", ...numbered(4, (n) => ({ topic: "ab"[n % 2] })));
        await until(() => got.length === 2);
        const batches = got.map((text) => JSON.parse(text)).map(({ topic, payload }) => [topic, payload]);
        assert.deepEqual(Object.fromEntries(batches), { a: [0, 2], b: [1, 3] });
      });

      it("knows a client of a tcp out that came before the first node of the bus", async () => {
        const [nodes, connect] = LISTENING["tcp out"](await freePort());
        await red.reset([nodes]);
        await red.stop();
        await red.start();
        const got = [];
        closing(connect(got));
        await red.status("to", /1/);
        await red.deploy(
          completed(nodes, "success").toSorted((a, b) => (b.id === "to") - (a.id === "to")),
          "nodes",
        );
        red.send("out", { payload: "a" });
        await red.messagesAtRest({ state: "done" });
        await until(() => got.length > 0);
        assert.deepEqual(got, ["a"]);
      });

      it("fails at a tcp out that replies on a connection that has closed", async () => {
        const port = await freePort();
        const tcpIn = node("tcp in", "in", { server: "server", port, datamode: "stream", datatype: "utf8" }, "seen");
        await red.reset([...completed(tcpOut("", { beserver: "reply" }), "success"), tcpIn, f.probe("seen", "out")]);
        const socket = net.connect(port, HOST);
        socket.write("a");
        assert.equal(String(await once(socket, "data")), "a");
        socket.destroy();
        await red.status("in", /^0/);
        red.send("out", { payload: "b", _session: red.probes.seen[0]._session });
        assert.match((await failures(red, 1))[0].description, /not connected/);
      });

      it("fails at a websocket out that is not connected", async () => {
        await red.reset(completed(webSocketOut("websocket-client", `ws://${HOST}:${await freePort()}`), "success"));
        red.send("out", ...numbered(3));
        assert.match((await failures(red, 3))[0].description, /websocket out "to" is not connected/);
      });

      it("sends by udp out from the start, and fails a message that has no address", async () => {
        const got = [];
        const socket = closing(dgram.createSocket("udp4").on("message", (data) => got.push(String(data))));
        await once(socket.bind(0, HOST), "listening");
        await red.reset(
          completed(node("udp out", "to", { port: socket.address().port, multicast: "false" }), "success"),
        );
        red.send("out", { payload: "a", ip: HOST }, { payload: "b" });
        await red.messagesAtRest({ state: "done" });
        await failures(red, 1);
        await until(() => got.length > 0);
        assert.deepEqual(got, ["a"]);
      });

      it("fails beside the acknowledge node too, where nothing else delivers", async () => {
        const port = f.sendPort("out", { retryRule: "none" }, ["to", "ack"]);
        await red.reset([f.broker(), port, tcpOut(await freePort()), f.acknowledge("ack", "success")]);
        red.send("out", { payload: "a" });
        assert.match((await failures(red, 1))[0].description, /not connected/);
      });

      it("lets a live display on a side branch have no client", async () => {
        const display = webSocketOut("websocket-listener", "/live");
        await red.reset([f.broker(), f.receivePort("in", {}, ["to", "out"]), ...display, ...f.sink("out")]);
        red.send("in", { payload: "a" });
        assert.deepEqual(payloads(await red.seenAtRest("out.out")), ["a"]);
      });

      it("lets such a display stand beside a send port's real destination", async () => {
        const log = newLog();
        const port = f.sendPort("out", { retryRule: "twice" }, ["to", "query"]);
        const display = webSocketOut("websocket-listener", "/live");
        await red.reset([f.broker(), port, ...display, node("query", "query", log, "ack"), f.acknowledge()]);
        red.send("out", { payload: "a" });
        await red.messagesAtRest({ state: "done" });
        assert.deepEqual(log.lines(), ["a"]);
      });
    });

    describe("by a tcp request", () => {
      const request = (port, to, more) =>
        node(
          "tcp request",
          "to",
          { name: "to", server: HOST, port, out: "char", splitc: "\\n", ret: "string", ...more },
          to,
        );
      const echo = (line, socket) => setTimeout(() => socket.write(`re ${line}\n`), 10);
      const answers = (count) => upTo(count).map((n) => [n, `re ${n}\n`]);
      const asked = (count) => asLines(count).map((msg, n) => ({ ...msg, n }));
      const MODES = {
        "a character": {},
        "a length": { out: "count", splitc: 5 },
        "a time": { out: "time", splitc: 20 },
        "a lasting connection": { out: "sit" },
      };

      for (const [mode, settings] of Object.entries(MODES)) {
        it(`gives five messages at once each its own answer, by ${mode}`, async () => {
          const server = closing(await startTcpServer(0, echo));
          await red.reset([...wired(request(server.port, "seen", settings)), f.probe("seen", "ack")]);
          red.send("out", ...asked(5));
          await red.messagesAtRest({ state: "done" }, 5);
          assert.deepEqual(
            red.probes.seen.map(({ n, payload }) => [n, payload]),
            answers(5),
          );
          assert.deepEqual(server.lines, texts(5));
        });
      }

      for (const [mode, settings] of Object.entries(MODES)) {
        it(`does not take a late answer for the next message's, by ${mode}`, async () => {
          // It answers the first request only when a second comes on the same connection.
          const server = closing(
            await startTcpServer(0, (line, socket) => {
              if (line === "0") socket.owed = line;
              else echo(socket.owed ?? line, socket);
            }),
          );
          await red.reset([...wired(request(server.port, "seen", settings), { timeout: 1 }), f.probe("seen", "ack")]);
          const [first, second] = asked(2);
          red.send("out", first);
          await failures(red, 1);
          red.send("out", second);
          await red.messagesAtRest({ state: "done" });
          assert.deepEqual(
            red.probes.seen.map(({ n, payload }) => [n, payload]),
            [[1, "re 1\n"]],
          );
        });
      }

      it("takes its answers on between ports", async () => {
        const server = closing(await startTcpServer(0, echo));
        await red.reset([f.broker(), f.receivePort("in", {}, "to"), request(server.port, "out"), ...f.sink("out")]);
        red.send("in", ...asked(5));
        await red.messagesAtRest({ state: "done" }, 10);
        assert.deepEqual(
          red.probes["out.out"].map(({ n, payload }) => [n, payload]),
          answers(5),
        );
      });

      it("fails each message while the server is down", async () => {
        await red.reset(wired(request(await freePort(), "ack")));
        red.send("out", ...asked(5));
        for (const { reason } of await failures(red, 5)) assert.equal(reason, "transport");
      });

      it("fails only the message that the server hangs up on", async () => {
        const server = closing(
          await startTcpServer(0, (line, socket) => (line === "1" ? socket.end() : echo(line, socket))),
        );
        await red.reset(wired(request(server.port, "ack")));
        red.send("out", ...asked(3));
        await red.messagesAtRest({ state: "done" }, 2);
        assert.match((await failures(red, 1))[0].description, /no answer before the server closed/);
        assert.deepEqual(server.lines, texts(3));
      });
    });
  },
  ["SQLite", "Node-RED 5"],
);
