const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { MIB, heapOf, startCountingServer, fill, startAll } = require("../support/large-messages.js");
const { describeFlows, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { QUICK_START } = require("./support.js");

const HEAP = 128;
/** What the heap gives to the bodies in flight. One port may have a quarter of it, and one message more. */
const BUDGET = (HEAP / 4) * MIB;

const named = (count) => upTo(count).map((n) => `p${n}`);
const sum = (requests) => [...requests].reduce((all, { bytes }) => all + bytes, 0);

function define(red) {
  let server;
  let answering;
  let answer;
  /** The requests that were open at the destination whenever one arrived. */
  let together;
  before(() => void (red.env = heapOf(HEAP)));
  beforeEach(async () => {
    together = [];
    answering = new Promise((resolve) => (answer = resolve));
    server = await startCountingServer(({ port }) => {
      together.push([...server.open]);
      return port === "small" ? undefined : answering;
    });
  });
  afterEach(() => server.close());

  async function received(count) {
    await until(() => !red.alive || server.received.length >= count, `${count} requests`, 100_000);
    assert.ok(red.alive, `Node-RED died:\n${red.log.slice(-3000)}`);
  }

  /** Waits until the ports have sent all that they will while nothing is answered. */
  async function comeToRest() {
    await received(1);
    await red.atRest({ active: Infinity, watch: () => server.bytes });
  }

  it("drains many ports' large messages, and lets small ones pass while the destination hangs", async () => {
    const names = named(16);
    await red.reset([f.broker(), ...[...names, "small"].flatMap((name) => server.port(name))]);
    await fill(red, names, Array(2).fill(2 * MIB));
    await startAll(red, names);
    await comeToRest();
    red.send("small.make", ...upTo(200).map(() => ({ size: 1000 })));
    await until(() => server.sizesAt("small").length === 200);
    answer();
    await received(232);
    await red.atRest();
    for (const name of names) assert.deepEqual(server.sizesAt(name), Array(2).fill(2 * MIB));
    assert.ok(Math.max(...together.map(sum)) <= BUDGET);
  });

  it("leaves room for other ports' large messages while one port hangs on its own", async () => {
    await red.reset([f.broker(), ...server.port("p0"), ...server.port("small"), ...server.port("idle")]);
    await fill(red, ["p0"], Array(8).fill(3 * MIB));
    await startAll(red, ["p0"]);
    await comeToRest();
    red.send("small.make", { size: 10 * MIB });
    await until(() => server.sizesAt("small").length === 1);
    answer();
    await received(9);
  });

  it("sends messages that are larger than the budget one at a time, whichever broker has them", async () => {
    const other = { ...f.broker({ maxMessageSize: 100 }), id: "other" };
    const port = (name, broker) => server.port(name, { broker }, "Buffer.alloc(msg.size)");
    await red.reset([f.broker({ maxMessageSize: 100 }), other, ...port("p0", "broker"), ...port("p1", "other")]);
    red.send("p0.make", { size: BUDGET + MIB });
    await received(1);
    red.send("p1.make", { size: BUDGET + MIB });
    await until(async () => {
      const [{ counts }] = (await red.request("GET", "/esb/other/ports")).body;
      return counts.queued + counts.active > 0;
    });
    await comeToRest();
    assert.equal(server.received.length, 1);
    answer();
    await received(2);
    await red.atRest();
    assert.deepEqual([server.sizesAt("p0"), server.sizesAt("p1")], [[BUDGET + MIB], [BUDGET + MIB]]);
  });

  it("begins no more messages than the heap can hold as objects", async () => {
    // Each of these objects takes 12 KB once it is decoded, so the 12 messages together are 1.5 times the heap.
    const objects = "Array(msg.size).fill({ 999: 1 })";
    const names = named(4);
    await red.reset([f.broker(), ...names.flatMap((name) => server.port(name, {}, objects))]);
    await fill(red, names, [1400, 1400, 1400]);
    await startAll(red, names);
    await comeToRest();
    answer();
    await received(12);
    await red.atRest();
    for (const name of names) assert.deepEqual(server.sizesAt(name), Array(3).fill(14_001));
  });

  it("sends a part batch that holds the memory which its rest would need", async () => {
    answer();
    await red.reset([f.broker(), ...server.port("p0", { batchSize: 100, batchWait: 3600 })]);
    await fill(red, ["p0"], Array(4).fill(3.5 * MIB));
    await startAll(red, ["p0"]);
    await comeToRest();
    assert.deepEqual(server.sizesAt("p0"), [10.5 * MIB + 10]);
  });

  it("counts the messages behind the head of an ordered batch", async () => {
    const names = named(8);
    await red.reset([
      f.broker(),
      ...names.flatMap((name) => server.port(name, { ordered: true, batchSize: 4, batchWait: 0 })),
    ]);
    await fill(red, names, [10, 2.5 * MIB, 2.5 * MIB, 2.5 * MIB]);
    await startAll(red, names);
    await comeToRest();
    answer();
    await until(() => !red.alive || sum(server.received) > 60 * MIB, "all batches", 100_000);
    await red.atRest();
    for (const name of names)
      assert.equal(Math.floor(sum(server.received.filter(({ port }) => port === name)) / (MIB / 2)), 15);
    assert.ok(Math.max(...together.map(sum)) <= BUDGET);
  });
}

describeFlows(`The memory budget, on a heap of ${HEAP} MiB`, define, ["SQLite", "PostgreSQL"], QUICK_START);
