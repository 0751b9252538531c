const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { until } = require("../support/wait.js");
const { failingPort, letIn, payloads, useNodeRed } = require("./setup.js");

const payloadsOf = (messages) => messages.map(({ payload }) => payload);

function describeSending(deploy) {
  const WAYS = {
    moved: (red, id, to) => red.api("messages/resume", { ids: [id], to }),
    resubmitted: (red, id, to) => red.api(`messages/${id}/resubmit`, { to }),
  };

  for (const [way, send] of Object.entries(WAYS)) {
    it(`does not take a failed delivery that is ${way} to its receive port for a duplicate of itself`, async () => {
      const red = await deploy([
        f.receivePort("in", { dedupeKey: "topic" }, "out"),
        f.sendPort("out", {}, "refuse"),
        f.acknowledge("refuse", "fail"),
      ]);
      red.send("in", { payload: "order", topic: "4711" });
      await send(red, (await red.messages({ state: "suspended" }))[0].id, "in");
      await red.messagesAtRest({ port: "in", state: "done" }, 2);
      assert.equal((await red.api("messages?port=out&state=queued,active,suspended")).messages.length, 1);
    });

    it(`does not take the documents of an interchange that are ${way} for duplicates of each other`, async () => {
      const red = await deploy([
        ...failingPort("in", { split: "payload", dedupeKey: "topic" }),
        f.receivePort("other", { dedupeKey: "topic" }, "out"),
        ...f.sink("out"),
      ]);
      red.send("in", { payload: [1, 2, 3], topic: "4711" });
      for (const { id } of await red.messages({ state: "suspended" }, 3)) await send(red, id, "other");
      await red.messagesAtRest({ port: "other", state: "done" }, 3);
      assert.equal((await red.api("messages?port=out")).messages.length, 3);
    });

    it(`gives the first port its result when what waits at its backup is ${way}`, async () => {
      const red = await deploy([
        f.sendPort("main", { retryRule: "none", backup: "spare" }, "down", "results"),
        f.acknowledge("down", "retry"),
        f.probe("results"),
        ...f.sink("spare"),
        ...f.sink("third"),
      ]);
      await red.api("ports/spare/pause", {});
      red.send("main", { payload: 1 });
      await send(red, (await red.messages({ port: "spare" }))[0].id, "third");
      await red.messagesAtRest({ port: "third", state: "done" });
      assert.equal((await red.api("messages?kind=result")).messages.length, 1);
      assert.equal((await red.seen("results"))[0].esb.outcome, "ack");
    });
  }

  it("puts a copy behind what is waiting at another ordered port", async () => {
    const red = await deploy([
      ...failingPort("in"),
      f.sendPort("out", { ordered: true, retryRule: "none" }, "seen"),
      f.probe("seen", "judge"),
      f.func("judge", `msg.statusCode = msg.payload === "bad" ? 400 : 200; return msg;`, "ack"),
      f.acknowledge(),
    ]);
    red.send("out", { payload: "bad" }, { payload: "waiting" });
    const [head] = await red.messages({ port: "out", state: "suspended" });
    red.send("in", { payload: "last" });
    await WAYS.resubmitted(red, (await red.messages({ port: "in", state: "suspended" }))[0].id, "out");
    await red.api("messages/terminate", { ids: [head.id] });
    assert.deepEqual(payloadsOf(await red.seenAtRest("seen", 3)), ["bad", "waiting", "last"]);
  });

  it("still checks the key of a message that is moved from the port where it arrived", async () => {
    const red = await deploy([...failingPort("old"), ...failingPort("in", { dedupeKey: "topic" })]);
    letIn(red, "in");
    for (const port of ["old", "in"]) red.send(port, { payload: port, topic: "4711" });
    await red.messages({ state: "done" });
    await WAYS.moved(red, (await red.messages({ state: "suspended" }))[0].id, "in");
    await red.messages({ state: "done" }, 2);
    assert.deepEqual(payloadsOf(await red.seenAtRest("in.seen")), ["in"]);
  });
}

function describeEmptying(deploy) {
  /** More than one transaction takes. */
  const BEHIND = 2200;

  async function idsOldestFirst(red, after = "") {
    const { messages, next } = await red.api(`messages?limit=1000&after=${after}`);
    return [...(next ? await idsOldestFirst(red, next) : []), ...messages.map(({ id }) => id).toReversed()];
  }

  for (const [what, path, bodyFor] of [
    ["terminated by a filter", "terminate", () => ({ where: { port: "out", state: "suspended,queued" } })],
    ["terminated by their ids", "terminate", (ids) => ({ ids })],
    ["moved", "resume", () => ({ where: { port: "out" }, to: "other" })],
  ]) {
    it(`sends none of the messages that are ${what}, and then goes on`, async () => {
      const red = await deploy([
        f.sendPort("out", { ordered: true }, "seen"),
        f.probe("seen", "judge"),
        f.func("judge", `msg.statusCode = msg.payload === "bad" ? 400 : 200; return msg;`, "ack"),
        f.acknowledge(),
        ...f.sink("other"),
      ]);
      red.send("out", { payload: "bad" }, ...payloads(BEHIND));
      await red.messages({ state: "suspended" });
      await until(async () => (await red.counts("out")).queued === BEHIND);
      const progress = await red.api(`messages/${path}`, bodyFor(await idsOldestFirst(red)));
      assert.deepEqual(progress, { count: BEHIND + 1, skipped: 0 });
      red.send("out", { payload: "next" });
      assert.deepEqual(payloadsOf(await red.seenAtRest("seen", 2)), ["bad", "next"]);
    });
  }
}

describe("an operator's moves", () => {
  const deploy = useNodeRed();
  describe("sending a message to another port", () => describeSending(deploy));
  describe("emptying a stopped lane", () => describeEmptying(deploy));
});
