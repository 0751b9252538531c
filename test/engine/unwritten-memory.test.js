const assert = require("node:assert/strict");
const path = require("node:path");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { scratchFolder } = require("../support/scratch.js");
const { upTo } = require("../support/suite.js");
const { Rig } = require("./rig.js");

const MIB = 2 ** 20;

describe("Messages that have left their slot and are still in memory", () => {
  let rig;
  afterEach(() => rig.stop());

  async function start(ports, count, size) {
    const file = path.join(scratchFolder(), "esb.sqlite");
    rig = new Rig(() => sqliteDriver(file), { retryRules: [{ name: "default", retries: 5, interval: 3600 }] }, ports);
    await rig.start();
    for (const n of upTo(count)) await rig.send(ports[0].name, { n, payload: Buffer.alloc(size) });
    await rig.settle();
  }

  it("hold a port back while their timed-out attempts may still be answered", async () => {
    await start([{ kind: "send", name: "out", timeout: 1, concurrency: 1 }], 6, 10 * MIB);
    const tried = new Set(rig.open.map(({ msg }) => msg.n));
    rig.onBegin = ({ msg }) => tried.add(msg.n);
    await rig.advance(30_000);
    assert.ok(tried.size <= 4, `${tried.size} were sent`);
    await rig.advance(200_000);
    assert.deepEqual([...tried], upTo(6));
  });

  it("hold a port back until what its runs handed on is written", async () => {
    const out = { kind: "send", name: "out", retryRule: "missing" };
    await start([{ kind: "receive", name: "in", concurrency: 2 }, out], 3, 9 * MIB);
    let written;
    rig.onBegin = () => (written = rig.port("out").totals.accepted);
    for (const begun of rig.open.slice()) rig.end(begun, undefined, Array(5).fill("out"));
    await rig.settle();
    assert.deepEqual([rig.open.map(({ msg }) => msg.n), written], [[2], 10]);
  });
});
