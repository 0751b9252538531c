const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, numbered } = require("../support/suite.js");
const { until } = require("../support/wait.js");

describeFlows("Through a crash", (red, serve) => {
  const restart = () => red.kill().then(() => red.start());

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
    const done = await red.messages({ state: "done" }, 5);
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
    const ids = (await red.seen("seen", 4)).map(({ esb }) => esb.id);
    assert.deepEqual(ids.slice(2).toSorted(), ids.slice(0, 2).toSorted());
    assert.deepEqual([(await red.post("/in", "a")).body, server.requests.length], [{ id, status: "duplicate" }, 1]);
  });
});
