const assert = require("node:assert/strict");
const { newLog, startTcpServer } = require("../support/destinations.js");
const f = require("../support/flows.js");
const { PLACES, placed } = require("../support/places.js");
const { freePort } = require("../support/scratch.js");
const { describeFlows, numbered, upTo } = require("../support/suite.js");

const { node, func } = f;
const LATER = "await new Promise((go) => setTimeout(go, 50));";

// Each gives nodes from "first" to "last" that cannot deliver, and what the failure says.
const FAILING = {
  "a file in a missing folder": () => [
    [node("file", "first", { filename: newLog("missing").file, filenameType: "str", overwriteFile: "false" }, "last")],
    /file.*raised an error/,
  ],
  "an exec that exits 3": () => [[node("exec", "first", { command: "exit 3", addpay: "" }, "last", [], [])], /code 3/],
  "a new msg.error": () => [[node("query", "first", newLog(), "last")], /failure in msg\.error/],
  "a status of 500": (url) => [[node("http request", "first", { method: "GET", url }, "last")], /500/],
  "a function with forEach(async …)": () => [
    [func("first", `[1, 2].forEach(async (payload) => { ${LATER} node.send({ payload }); })`, "last")],
    /callback or promise/,
  ],
  "a switch whose expression throws": () => [
    [
      node(
        "switch",
        "first",
        { property: "$number(payload)", propertyType: "jsonata", rules: [{ t: "else" }] },
        "last",
      ),
    ],
    /could not evaluate/,
  ],
};

const PORTS = [
  [f.sendPort, "ack"],
  [f.receivePort, "out"],
];

describeFlows(
  "A node",
  (red, serve) => {
    for (const place of PLACES.slice(1)) {
      describe(place, () => {
        const start = (makePort, to, nodes, port) =>
          red.reset(
            placed(place, nodes, to, [
              f.broker(),
              makePort("in", { retryRule: "none", ...port }, "start"),
              ...f.sink("out"),
              f.acknowledge(),
            ]),
          );

        for (const [name, make] of Object.entries(FAILING)) {
          it(`fails its message at ${name}`, async () => {
            const { url } = await serve(() => 500);
            for (const [makePort, to] of PORTS) {
              const [nodes, text] = make(url);
              await start(makePort, to, nodes);
              red.send("in", { payload: "bad" }, { payload: "bad" });
              for (const { failure } of await red.messages({ state: "suspended" }, 2))
                assert.match(failure.description, text);
              await red.messagesAtRest({}, 2);
              assert.equal(red.probes["out.out"], undefined);
            }
          });
        }

        it("writes once if it answers with a new object", async () => {
          for (const [makePort, to] of PORTS) {
            const log = newLog();
            await start(makePort, to, [node("device", "first", log, "last")], { retryRule: "twice" });
            red.send("in", ...numbered(3));
            await red.messagesAtRest({ state: "suspended" }, 3);
            assert.deepEqual(log.lines(), ["0", "1", "2"]);
          }
        });

        it("proves a delivery by its output", async () => {
          const log = newLog();
          await start(f.sendPort, "ack", [node("query", "first", log, "last")]);
          red.send("in", ...numbered(3));
          await red.messagesAtRest({ state: "done" }, 3);
          assert.deepEqual(log.lines(), ["0", "1", "2"]);
        });

        it("holds the port if it is the only destination and tells nothing", async () => {
          const log = newLog();
          await start(f.sendPort, "ack", [func("first", "return msg", ["to", "last"]), node("sink", "to", log)]);
          red.send("in", { payload: 1 });
          await red.status("in", /sink.*only destination.*1 waiting/);
          await red.atRest();
          assert.deepEqual(log.lines(), []);
        });

        it("holds the port if only its Complete node speaks for a tcp out", async () => {
          const tcpOut = node("tcp out", "first", { host: "127.0.0.1", port: await freePort(), beserver: "client" });
          await start(f.sendPort, "ack", [tcpOut, node("complete", "written", { scope: ["first"] }, "last")]);
          red.send("in", ...numbered(20));
          await red.status("in", /tcp out.*confirmingTypes.*20 waiting/);
          await red.messagesAtRest({ state: "queued" }, 20);
        });

        it("is waited for beside a good branch if it sends from a timer", async () => {
          const nodes = [func("first", "// node.done()\nsetTimeout(() => node.send(msg), 200)", "last")];
          const port = f.receivePort("in", {}, ["good", "start"]);
          const flow = placed(place, nodes, "out", [f.broker(), port, ...f.sink("good"), ...f.sink("out")]);
          await red.reset(flow);
          red.send("in", { payload: 1 });
          await red.messages({ port: "in", state: "done" });
          await red.deploy(flow);
          assert.equal((await red.seenAtRest("out.out"))[0].payload, 1);
        });

        it("gives five messages each its own answer if it is a tcp request", async () => {
          const server = await startTcpServer(0, (line, socket) => setTimeout(() => socket.write(`re ${line}\n`), 10));
          try {
            const settings = { server: "127.0.0.1", port: server.port, out: "char", splitc: "\\n", ret: "string" };
            await start(f.receivePort, "out", [node("tcp request", "first", settings, "last")]);
            red.send("in", ...upTo(5).map((n) => ({ n, payload: `${n}\n` })));
            await red.messagesAtRest({ state: "done" }, 10);
            assert.deepEqual(
              red.probes["out.out"].map(({ n, payload }) => [n, payload]),
              upTo(5).map((n) => [n, `re ${n}\n`]),
            );
          } finally {
            server.close();
          }
        });
      });
    }
  },
  ["SQLite", "Node-RED 5"],
);
