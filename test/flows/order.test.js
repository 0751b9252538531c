const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, upTo } = require("../support/suite.js");

/** Later messages take less time, so they would overtake if they could. */
const uneven = (to) =>
  f.func(
    "uneven",
    "await new Promise((go) => setTimeout(go, 60 - (msg.esb.properties.n ?? msg.payload) * 2)); return msg",
    to,
  );
const failsOn = (condition) => f.func("check", `msg.statusCode = ${condition} ? 400 : 200; return msg`, "ack");

describeFlows("Order", (red, serve) => {
  it("keeps the order of runs that reach an ordered send port", async () => {
    await red.reset([
      f.broker(),
      f.receivePort("in", {}, "uneven"),
      uneven("out"),
      ...f.sink("out", { ordered: true }),
    ]);
    red.send("in", ...numbered(30));
    assert.deepEqual(payloads(await red.seenAtRest("out.out", 30)), upTo(30));
  });

  it("keeps split documents in document order", async () => {
    const port = {
      format: "xml",
      split: "/all/n",
      promote: [{ name: "n", kind: "xpath", expression: "/n", type: "number" }],
    };
    await red.reset([
      f.broker(),
      f.receivePort("in", port, "uneven"),
      uneven("out"),
      ...f.sink("out", { ordered: true }),
    ]);
    const envelope = (from) => ({
      payload: `<all>${upTo(10)
        .map((n) => `<n>${from + n}</n>`)
        .join("")}</all>`,
    });
    red.send("in", envelope(0), envelope(10), envelope(20));
    assert.deepEqual(
      (await red.seenAtRest("out.out", 30)).map(({ esb }) => esb.properties.n),
      upTo(30),
    );
  });

  it("keeps each key's order through retries", async () => {
    const tried = new Set();
    const accepted = [];
    const { url } = await serve(({ text }) =>
      tried.has(text) ? accepted.push(Number(text)) && 200 : tried.add(text) && 503,
    );
    await red.reset([
      f.broker(),
      f.sendPort("out", { transport: "http", url, ordered: true, orderKey: "topic", retryRule: "quick" }),
    ]);
    red.send("out", ...numbered(24, (n) => ({ topic: n % 3 })));
    await red.messagesAtRest({ state: "done" }, 24);
    for (const key of [0, 1, 2])
      assert.deepEqual(
        accepted.filter((n) => n % 3 === key),
        upTo(8).map((n) => n * 3 + key),
      );
  });

  it("orders a receive port by a promoted key", async () => {
    const port = {
      format: "json",
      ordered: true,
      orderKey: "esb.properties.key",
      promote: [{ name: "key", kind: "jsonata", expression: "key" }],
    };
    await red.reset([
      f.broker(),
      f.receivePort("in", port, "seen"),
      f.probe("seen", "check"),
      failsOn("msg.payload.n === 0"),
      f.acknowledge(),
    ]);
    red.send("in", ...upTo(10).map((n) => ({ payload: JSON.stringify({ n, key: n % 2 }) })));
    await red.messages({ state: "done" }, 5);
    await red.messagesAtRest({ state: "queued" }, 4);
    assert.deepEqual(
      payloads(red.probes.seen)
        .map(({ n }) => n)
        .filter((n) => n > 0),
      [1, 3, 5, 7, 9],
    );
  });

  it("stops only the failed message's key, even with routeFailures, until it is terminated", async () => {
    const port = { ordered: true, orderKey: "topic", routeFailures: true };
    await red.reset([
      f.broker(),
      f.sendPort("out", port, "check"),
      failsOn("msg.payload === 0"),
      f.acknowledge(),
      f.deadLetter("dl", {}, "ack"),
    ]);
    red.send("out", ...numbered(6, (n) => ({ topic: n % 2 })));
    await red.messages({ state: "done" }, 3);
    const [{ id }] = await red.messages({ state: "suspended" });
    await red.messagesAtRest({ state: "queued" }, 2);
    await red.api("messages/terminate", { ids: [id] });
    await red.messagesAtRest({ state: "done" }, 5);
  });

  it("delivers a resumed message before those that it held back", async () => {
    await red.reset([
      f.broker(),
      f.sendPort("out", { ordered: true }, "seen"),
      f.probe("seen", "check"),
      failsOn("!context.get('once') && !context.set('once', 1)"),
      f.acknowledge(),
    ]);
    red.send("out", ...numbered(3));
    await red.messages({ state: "suspended" });
    await red.api("messages/resume", { where: {} });
    assert.deepEqual(payloads(await red.seenAtRest("seen", 4)), [0, 0, 1, 2]);
  });

  it("goes on after a failure with continue, and does not resume it", async () => {
    await red.reset([
      f.broker(),
      f.sendPort("out", { ordered: true, onFailure: "continue" }, "check"),
      failsOn("msg.payload === 0"),
      f.acknowledge(),
    ]);
    red.send("out", ...numbered(3));
    await red.messages({ state: "done" }, 2);
    const [{ id, resumable }] = await red.messagesAtRest({ state: "suspended" });
    assert.deepEqual([resumable, await red.api("messages/resume", { ids: [id] })], [false, { count: 0, skipped: 1 }]);
  });

  it("orders a backlog that was stored before the port became ordered", async () => {
    const broker = f.broker();
    await red.reset([broker, f.sendPort("out", {})]);
    red.send("out", ...numbered(20));
    await red.messages({ state: "queued" }, 20);
    await red.deploy([
      broker,
      f.sendPort("out", { ordered: true }, "uneven"),
      uneven("seen"),
      f.probe("seen", "ack"),
      f.acknowledge(),
    ]);
    assert.deepEqual(payloads(await red.seenAtRest("seen", 20)), upTo(20));
  });
});
