const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { Rig } = require("./rig.js");

const REFUSED = { reason: "transport", description: "404", final: true };

describeStores("A two-way request at a send port", (store) => {
  let rig;
  afterEach(() => rig.stop());

  async function start(settings) {
    rig = new Rig(store.newConnector(), {}, [
      { kind: "receive", name: "in", receipt: "reply", timeout: 10 },
      { kind: "send", name: "out", ...settings },
      { kind: "send", name: "audit" },
    ]);
    rig.onBegin = (begun) => begun.port === "in" && queueMicrotask(() => rig.end(begun, undefined, ["out"]));
    await rig.start();
  }

  async function ask(payload) {
    const receipt = rig.send("in", { payload });
    await rig.settle();
    return { receipt };
  }

  function answer({ run }, fault, reply) {
    run.acknowledge(fault, reply);
    run.conclude();
    return rig.settle();
  }

  for (const ordered of [false, true]) {
    it(`shares neither its reply nor its refusal with a batch at an ${ordered ? "ordered" : "unordered"} port`, async () => {
      await start({ ordered, onFailure: "continue", batchSize: 5 });
      await rig.broker.setPaused([rig.port("out").queueId], true);
      const first = await ask("a");
      await rig.send("out", { payload: "one-way" });
      const second = await ask("b");
      await rig.broker.setPaused([rig.port("out").queueId], false);
      await rig.settle();
      while (rig.open[0])
        await answer(rig.open[0], REFUSED, { statusCode: 404, declines: true, payload: rig.open[0].msg.payload });

      const states = (await rig.messages()).filter(({ port }) => port === "out").map(({ state }) => state);
      assert.deepEqual(
        [states, (await first.receipt).payload, (await second.receipt).payload],
        [["done", "suspended", "done"], ["a"], ["b"]],
      );
    });

    it(`does not wait for a batch to fill at an ${ordered ? "ordered" : "unordered"} port`, async () => {
      await start({ ordered, batchSize: 5, batchWait: 60 });
      await ask("a");
      assert.deepEqual(rig.open[0]?.msg.payload, ["a"]);
    });
  }

  it("is not sent once its caller has given up while it waited behind a batch", async () => {
    await start({ batchSize: 5, concurrency: 1 });
    await rig.broker.setPaused([rig.port("out").queueId], true);
    await rig.send("out", { payload: "one-way" });
    const { receipt } = await ask("a");
    await rig.broker.setPaused([rig.port("out").queueId], false);
    await rig.advance(11_000);
    await answer(rig.open[0], undefined, { payload: "" });
    const { failure } = (await rig.messages()).at(-1);
    assert.deepEqual([(await receipt).statusCode, rig.open, failure?.reason], [504, [], "timeout"]);
  });

  it("commits what its attempt handed on when the reply is a 404", async () => {
    await start({});
    const { receipt } = await ask("a");
    const [attempt] = rig.open;
    rig.port("audit").take(attempt.msg, { run: attempt.run, lineage: { hops: 1 } });
    await answer(attempt, REFUSED, { statusCode: 404, declines: true, payload: "no" });
    assert.deepEqual([(await receipt).statusCode, rig.open.map(({ port }) => port)], [404, ["audit"]]);
  });
});
