const assert = require("node:assert/strict");
const { newLog } = require("../support/destinations.js");
const f = require("../support/flows.js");
const { freePort } = require("../support/scratch.js");
const { describeFlows, payloads } = require("../support/suite.js");

const { node, func } = f;
const request = (id, url, to) => node("http request", id, { name: id, method: "POST", url, ret: "txt" }, to);
const switchOn = (property, rules, more, ...outputs) =>
  node("switch", "next", { name: "next", property, rules, outputs: outputs.length, ...more }, ...outputs);
const always = [{ t: "else" }];

describeFlows(
  "A failure that a node reports on its message",
  (red, serve) => {
    /** Each flow starts at the node "first", and may end at the port "out" or the acknowledge node "ack". */
    const start = async (makePort, nodes, msg = { payload: "a" }) => {
      const port = makePort("in", { retryRule: "none" }, "first");
      await red.reset([f.broker(), port, ...nodes, ...f.sink("out"), f.acknowledge()]);
      red.send("in", msg);
    };
    /** Gives the failure, having seen that nothing was handed on. */
    const failed = async () => {
      const [{ id }] = await red.messages({ port: "in", state: "suspended" });
      await red.messagesAtRest({ port: "out" }, 0);
      return (await red.api(`messages/${id}`)).failure;
    };
    const handedOn = async (count = 1) => {
      await red.messagesAtRest({ state: "done" }, count + 1);
      return payloads(red.probes["out.out"] ?? []);
    };

    for (const useSpawn of ["false", "true"]) {
      describe(useSpawn === "true" ? "exec in spawn mode" : "exec", () => {
        const exec = (code, ...outputs) =>
          node(
            "exec",
            "first",
            { name: "first", command: `sh -c "echo out; echo no such table >&2; exit ${code}"`, addpay: "", useSpawn },
            ...outputs,
          );

        it("fails an attempt, with the code and the error output", async () => {
          await start(f.sendPort, [exec(3, "ack", [], [])]);
          const { description, detail } = await failed();
          assert.match(description, /exec "first" exited with code 3.*msg\.rc/);
          assert.equal(detail, "no such table\n");
        });

        it("passes nothing on between ports", async () => {
          await start(f.receivePort, [exec(3, "out", [], [])]);
          await failed();
        });

        it("fails with no wire but a Complete node", async () => {
          await start(f.sendPort, [exec(3, [], [], []), node("complete", "complete", { scope: ["first"] }, "ack")]);
          await failed();
        });

        it("succeeds with code 0, whatever is on the error output", async () => {
          await start(f.receivePort, [exec(0, "out", [], [])]);
          assert.deepEqual(await handedOn(), ["out\n"]);
        });

        it("is taken over by a switch on its code", async () => {
          const rules = [{ t: "lte", v: "1", vt: "num" }];
          await start(f.sendPort, [exec(1, [], [], "next"), switchOn("payload.code", rules, {}, "ack")]);
          await handedOn(0);
        });
      });
    }

    describe("msg.error", () => {
      const bad = { payload: "bad" };

      it("fails an attempt, and is the detail", async () => {
        const log = newLog();
        await start(f.sendPort, [node("query", "first", log, "ack")], bad);
        assert.equal((await failed()).detail, "Duplicate key");
        assert.deepEqual(log.lines(), []);
      });

      it("fails a run, also through a function that makes a new message", async () => {
        await start(
          f.receivePort,
          [node("query", "first", newLog(), "next"), func("next", "return { payload: 1 }", "out")],
          bad,
        );
        assert.match((await failed()).description, /reported a failure in msg\.error.*switch or function/);
      });

      it("is the cause even where a port could not store it", async () => {
        await start(f.receivePort, [node("query", "first", newLog(), "out")], { payload: "away" });
        assert.equal((await failed()).detail, "No connection");
      });

      it("is not cleared by a second query that succeeds", async () => {
        const log = newLog();
        const nodes = [node("query", "first", log, "next"), func("next", "msg.payload = 1; return msg", "second")];
        await start(f.sendPort, [...nodes, node("query", "second", log, "ack")], bad);
        await failed();
      });

      it("is no failure when the message came with it", async () => {
        await start(f.receivePort, [f.probe("first", "out")], { payload: "a", error: "of the sensor" });
        assert.deepEqual(await handedOn(), ["a"]);
      });

      it("is taken over by a switch", async () => {
        await start(
          f.receivePort,
          [node("query", "first", newLog(), "next"), switchOn("error.code", always, {}, "out")],
          bad,
        );
        assert.deepEqual(await handedOn(), ["bad"]);
      });

      it("is the detail at an acknowledge node set to fail", async () => {
        await start(f.sendPort, [
          func("first", "msg.error = 'No such customer'; return msg", "no"),
          f.acknowledge("no", "fail"),
        ]);
        const { reason, detail } = await failed();
        assert.deepEqual([reason, detail], ["rejected", "No such customer"]);
      });

      it("may be reworded after a Catch node", async () => {
        await start(f.receivePort, [
          func("first", "throw new Error('no')", "out"),
          node("catch", "catch", { scope: ["first"] }, "next"),
          func("next", "msg.error = 'reworded'; return msg", "out"),
        ]);
        assert.deepEqual(await handedOn(), ["a"]);
      });
    });

    describe("a status of 500", () => {
      const refusing = async (to) => request("first", (await serve(() => ({ status: 500, body: "broken" }))).url, to);
      const change = (rule) => node("change", "next", { rules: [{ p: "statusCode", pt: "msg", ...rule }] }, "out");

      for (const makePort of [f.receivePort, f.sendPort]) {
        it(`does not reach a port from a ${makePort === f.sendPort ? "send" : "receive"} port`, async () => {
          await start(makePort, [await refusing("out")]);
          assert.match((await failed()).description, /http request "first".*500.*read msg\.statusCode.*or clear it/);
        });
      }

      it("keeps a second request from being made", async () => {
        const second = await serve();
        await start(f.sendPort, [await refusing("next"), request("next", second.url, "ack")]);
        await failed();
        assert.equal(second.requests.length, 0);
      });

      it("fails the run from a side branch", async () => {
        await start(f.receivePort, [
          node("junction", "first", {}, ["out", "side"]),
          { ...(await refusing([])), id: "side" },
        ]);
        await failed();
      });

      const STANDS = {
        "a function that only mentions it": [
          func("next", "// msg.statusCode\nmsg.topic = 'statusCode'; return msg", "out"),
        ],
        "a function that makes a new message": [func("next", "return { payload: 1 }", "out")],
        "a switch on something else": [switchOn("payload.statusCode", always, {}, "out")],
        "a switch that reads it on another branch": [
          node("junction", "next", {}, ["out", "side"]),
          { ...switchOn("statusCode", always, {}, []), id: "side" },
        ],
      };
      for (const [name, nodes] of Object.entries(STANDS)) {
        it(`stands after ${name}`, async () => {
          await start(f.receivePort, [await refusing("next"), ...nodes]);
          await failed();
        });
      }

      const TAKEN = {
        "a switch": switchOn("statusCode", always, {}, "out"),
        "a switch with an expression": switchOn("statusCode >= 500", always, { propertyType: "jsonata" }, "out"),
        "a function that reads it": func("next", "if (msg.statusCode !== 200) msg.topic = 'failed'; return msg", "out"),
        "a function that destructures it": func(
          "next",
          "const { statusCode, payload } = msg; return { payload, topic: statusCode }",
          "out",
        ),
        "a change node that deletes it": change({ t: "delete" }),
        "a change node that sets it": change({ t: "set", to: "200", tot: "num" }),
      };
      for (const [name, next] of Object.entries(TAKEN)) {
        it(`is taken over by ${name}`, async () => {
          await start(f.receivePort, [await refusing("next"), next]);
          assert.deepEqual(await handedOn(), ["broken"]);
          assert.deepEqual(
            Object.keys(red.probes["out.out"][0]).filter((key) => key.startsWith("_esb")),
            ["_esbRun"],
          );
        });
      }

      it("lets a switch lead to a second request", async () => {
        const second = await serve();
        await start(f.sendPort, [
          await refusing("next"),
          switchOn("statusCode", always, {}, "second"),
          request("second", second.url, "ack"),
        ]);
        await handedOn(0);
        assert.equal(second.requests.length, 1);
      });

      it("is still judged at an acknowledge node after a switch", async () => {
        await start(f.sendPort, [await refusing("next"), switchOn("statusCode", always, {}, "ack")]);
        await failed();
      });

      it("is accepted by an acknowledge node set to success", async () => {
        await start(f.sendPort, [await refusing(["out", "yes"]), f.acknowledge("yes", "success")]);
        assert.deepEqual(await handedOn(), ["broken"]);
      });

      it("is not hidden in a join, after which a switch can take it over", async () => {
        const { url } = await serve(({ text }) => (text === "3" ? 200 : 500));
        const nodes = (to) => [
          node("split", "first", { splt: ",", property: "payload" }, "request"),
          request("request", url, "join"),
          node("join", "join", { mode: "auto" }, to),
          switchOn("statusCode", [{ t: "eq", v: "500", vt: "num" }], {}, "out"),
        ];
        await start(f.receivePort, nodes("out"), { payload: "1,2,3" });
        await failed();
        await start(f.receivePort, nodes("next"), { payload: "1,2,3" });
        await handedOn();
      });
    });

    it("leaves a failure to connect to the Catch node that takes it", async () => {
      await start(f.receivePort, [
        request("first", `http://127.0.0.1:${await freePort()}`, "log"),
        node("debug", "log", {}),
        node("catch", "catch", { scope: ["first"] }, "out"),
      ]);
      assert.deepEqual(await handedOn(), ["a"]);
    });
  },
  ["SQLite", "Node-RED 5"],
);
