const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, payloads } = require("../support/suite.js");

describeFlows(
  "A delivery that a dead-letter node rejects",
  (red, serve) => {
    const ORDERS = [{ order: 1 }, { order: 2 }];
    const BATCH = { batchSize: 2, batchWait: 3600 };
    const answers = { property: "statusCode", rules: [{ t: "eq", v: "200", vt: "num" }, { t: "else" }], outputs: 2 };

    /** The server refuses everything until `open` is called, and then keeps what it gets in `taken`. */
    async function start(port, errors = []) {
      let taken;
      const { url } = await serve(({ text }) =>
        taken?.push(JSON.parse(text)) ? 200 : { status: 422, body: "Closed for stocktaking" },
      );
      await red.reset([
        f.broker(),
        f.sendPort("out", port, "request"),
        f.node("http request", "request", { method: "POST", ret: "txt", url }, "answers"),
        f.node("switch", "answers", answers, "ack", "dead"),
        f.acknowledge(),
        f.deadLetter("dead", {}, errors),
        ...f.sink("errors"),
      ]);
      red.send("out", ...ORDERS.map((payload) => ({ payload })));
      return () => (taken = []);
    }

    const byOrder = (orders) => orders.toSorted((a, b) => a.order - b.order);

    for (const [what, port] of Object.entries({ "a message": {}, "a batch": BATCH })) {
      it(`is resumed as ${what} that was sent, and not as the destination's answer`, async () => {
        const open = await start(port);
        await red.messagesAtRest({ state: "suspended" }, 2);
        const taken = open();
        await red.api("messages/resume", { where: { port: "out" } });
        await red.messagesAtRest({ port: "out", state: "done" }, 4);
        assert.deepEqual(byOrder(taken.flat()), ORDERS);
      });
    }

    it("gives error messages that hold what was sent", async () => {
      await start(BATCH, "errors");
      const errors = await red.seenAtRest("errors.out", 2);
      assert.deepEqual(byOrder(payloads(errors)), ORDERS);
      assert.match(errors[0].esb.failure.detail, /422.*Closed for stocktaking/);
    });

    it("gives error messages that hold what was sent, where the answer has no status", async () => {
      await red.reset([
        f.broker(),
        f.sendPort("out", {}, "command"),
        f.node("exec", "command", { command: "echo NAK", addpay: "" }, "answers", [], []),
        f.node(
          "switch",
          "answers",
          { property: "payload", rules: [{ t: "cont", v: "NAK", vt: "str" }, { t: "else" }], outputs: 2 },
          "dead",
          "ack",
        ),
        f.acknowledge(),
        f.deadLetter("dead", {}, "errors"),
        ...f.sink("errors"),
      ]);
      red.send("out", ...ORDERS.map((payload) => ({ payload })));
      const errors = await red.seenAtRest("errors.out", 2);
      assert.deepEqual(byOrder(payloads(errors)), ORDERS);
      assert.match(errors[0].esb.failure.detail, /NAK/);
    });

    it("has the result nack", async () => {
      await red.reset([
        f.broker(),
        f.sendPort("out", {}, "dead", "result"),
        f.deadLetter("dead", {}),
        f.probe("result"),
      ]);
      red.send("out", { payload: ORDERS[0] });
      const [{ esb }] = await red.seen("result");
      assert.deepEqual([esb.outcome, esb.failure?.reason], ["nack", "rejected"]);
    });

    it("is not confirmed to a two-way caller", async () => {
      const flow = [...f.httpPort("in", { receipt: "reply" }, "out"), f.sendPort("out", { reply: true }, "dead")];
      await red.reset([f.broker(), ...flow, f.deadLetter("dead", {})]);
      const { status } = await red.post("/in", ORDERS[0]);
      assert.ok(status >= 400, `the caller got ${status}`);
    });

    for (const [what, code, kept] of [
      ["each message of a whole batch", "return msg", ORDERS],
      ["only the one that the flow has picked from a batch", "msg.payload = msg.payload[1]; return msg", [ORDERS[1]]],
    ]) {
      it(`fails ${what}`, async () => {
        const flow = [
          f.sendPort("out", BATCH, "pick"),
          f.func("pick", code, "dead"),
          f.deadLetter("dead", {}, "errors"),
        ];
        await red.reset([f.broker(), ...flow, ...f.sink("errors")]);
        red.send("out", ...ORDERS.map((payload) => ({ payload })));
        assert.deepEqual(byOrder(payloads(await red.seenAtRest("errors.out", kept.length))), kept);
      });
    }

    const THREE = [1, 2, 3].map((order) => ({ order }));
    for (const [what, code, resumed] of [
      ["some rows of a batch", "msg.payload = msg.payload.slice(1)", THREE.slice(1)],
      ["a batch that has become text", "msg.payload = JSON.stringify(msg.payload)", THREE],
    ]) {
      it(`is resumed as the messages that it was made of, where it is ${what}`, async () => {
        const [broker, out] = [f.broker(), f.sendPort("out", { batchSize: 3, batchWait: 3600 }, "pick")];
        await red.reset([broker, out, f.func("pick", `${code}; return msg`, "dead"), f.deadLetter("dead", {})]);
        red.send("out", ...THREE.map((payload, index) => ({ payload, parts: { id: "orders", index } })));
        await red.messagesAtRest({ port: "out", state: "done" }, 3);
        await red.deploy([broker, ...f.sink("out", { batchSize: 3 })]);
        await red.api("messages/resume", { where: { port: "out" } });
        await red.seen("out.out");
        await red.messagesAtRest({ port: "out", state: "queued,active,suspended" }, 0);
        assert.deepEqual(byOrder(payloads(red.probes["out.out"]).flat()), resumed);
      });
    }

    it("fails only the text that the flow has made of one row, where the others go on", async () => {
      const code = "return [{ payload: msg.payload.slice(1) }, { payload: JSON.stringify(msg.payload[0]) }]";
      const flow = [f.sendPort("out", BATCH, "pick"), f.func("pick", code, "ack", "dead"), f.acknowledge()];
      await red.reset([f.broker(), ...flow, f.deadLetter("dead", {}, "errors"), ...f.sink("errors")]);
      red.send("out", ...ORDERS.map((payload) => ({ payload })));
      assert.deepEqual(payloads(await red.seenAtRest("errors.out", 1)), [JSON.stringify(ORDERS[0])]);
    });
  },
  ["SQLite"],
);
