const assert = require("node:assert/strict");
const { describeStores } = require("../support/stores.js");
const { upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { Rig } = require("./rig.js");

const DOCUMENTS = 3500;

/** Splits `[from, count]` into that many numbers. */
const pipeline = {
  async *split({ payload: [from, count] }) {
    for (let at = 0; at < count; at += 500) {
      yield upTo(Math.min(500, count - at)).map((n) => ({ payload: from + at + n, properties: {} }));
    }
  },
  async close() {},
};

describeStores("A large interchange", ({ newConnector }) => {
  let rig, received, onBatch;
  beforeEach(() => (onBatch = () => {}));
  afterEach(() => rig.stop());

  async function start(settings) {
    const connect = newConnector();
    const watched = (neighbours) => {
      const driver = connect(neighbours);
      return {
        ...driver,
        apply: (batch) => driver.apply(batch).then(async (result) => (await onBatch(batch, driver), result)),
      };
    };
    rig = new Rig(watched, {}, [{ kind: "receive", name: "in", format: "json", split: "orders", ...settings }]);
    received = [];
    rig.onBegin = (begun) => {
      received.push(begun.msg.payload);
      setImmediate(() => rig.end(begun));
    };
    await restart();
  }

  async function restart() {
    const attach = rig.attach;
    rig.attach = (settings) => {
      attach.call(rig, settings);
      rig.port("in").usePipeline(pipeline);
    };
    await rig.start();
  }

  const has = ({ units }, op) => units.some(({ operations }) => operations.some((each) => each.op === op));

  it("is released over several transactions, and delivered whole and in order through a crash between them", async () => {
    await start();
    const crashed = new Promise((resolve) => {
      onBatch = async (batch, driver) => {
        if (!has(batch, "release")) return;
        onBatch = () => {};
        rig.life.dead = true;
        resolve(
          (await driver.counts()).filter(({ state }) => state !== "done").reduce((sum, { count }) => sum + count, 0),
        );
      };
    });
    await rig.send("in", { payload: [0, DOCUMENTS] });
    const visible = await crashed;
    assert.ok(visible > 0 && visible < DOCUMENTS, `${visible} documents were released at once`);
    await rig.crash();
    await restart();
    await rig.send("in", { payload: [DOCUMENTS, 2] });
    await until(() => received.length >= DOCUMENTS + 2);
    await rig.settle();
    assert.deepEqual(received, upTo(DOCUMENTS + 2));
  });

  it("is written in pieces when each document repeats a large property", async () => {
    await start();
    let largest = 0;
    onBatch = ({ units }) => {
      const bodies = units.flatMap(({ operations }) => operations.map(({ body }) => body?.length ?? 0));
      largest = Math.max(
        largest,
        bodies.reduce((sum, length) => sum + length, 0),
      );
    };
    await rig.send("in", { payload: [0, 12], attachment: Buffer.alloc(2 ** 20) });
    await until(() => received.length >= 12);
    await rig.settle();
    assert.deepEqual(received, upTo(12));
    assert.ok(largest < 6 * 2 ** 20, `one transaction had ${largest} bytes`);
  });
});
