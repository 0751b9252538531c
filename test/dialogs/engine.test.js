// Dialogs on a real store with no Node-RED, where the test holds the clock and can make the store's reads fail.
const assert = require("node:assert/strict");
const { Dialogs } = require("../../dist/engine/dialogs/dialogs.js");
const { Service } = require("../../dist/engine/dialogs/service.js");
const { decodeMeta } = require("../../dist/engine/message/meta.js");
const { OUTSIDE } = require("../../dist/engine/run/staging.js");
const { dialogSchema } = require("../../dist/settings/dialog.js");
const { readSettings } = require("../../dist/settings/fields.js");
const { receivePortSchema } = require("../../dist/settings/receive-port.js");
const { Rig } = require("../engine/rig.js");
const { atRest } = require("../support/rest.js");
const { describeStores } = require("../support/stores.js");

/** A dialog's timer and its endpoint, as release 0.1.0 stores them. */
const RELEASED = {
  id: "019b0000-0000-7000-8000-000000000003",
  meta: Buffer.from(
    "hKRob3BzAapwcm9wZXJ0aWVzgKZkaWFsb2eGpmhhbmRsZdkuMDE5YjAwMDAtMDAwMC03MDAwLTgwMDAtMDAwMDAwMDAwMDAxLmluaXRpYXRvcqJpZNkkMDE5YjAwMDAtMDAwMC03MDAwLTgwMDAtMDAwMDAwMDAwMDAxpWdyb3Vw2SQwMTliMDAwMC0wMDAwLTcwMDAtODAwMC0wMDAwMDAwMDAwMDKnc2VydmljZaFBqmZhclNlcnZpY2WhQqhjb250cmFjdKdERUZBVUxUrG5vdFJlc3VtYWJsZcM=",
    "base64",
  ),
  body: Buffer.from("gadwYXlsb2FkoA==", "base64"),
  endpoint: {
    id: "019b0000-0000-7000-8000-000000000001",
    role: "initiator",
    group: "019b0000-0000-7000-8000-000000000002",
    service: "A",
    farService: "B",
    contract: "DEFAULT",
    createdAt: 0,
    sent: 0,
    received: 0,
  },
};

describeStores("The dialogs' queues", (stores) => {
  let rig, dialogs, got, endpointsAreUnreadable;

  function addService(name) {
    const output = {
      downstream: () => ({ wired: true, acknowledge: true }),
      follow(msg, run) {
        got.push(`${name} ${msg.esb.dialog.system ?? msg.payload}`);
        queueMicrotask(() => rig.end({ run, msg }));
        return { explain: (fault) => fault, close() {} };
      },
    };
    const { settings } = readSettings(receivePortSchema, { name, source: "service" });
    const service = new Service(dialogs, settings, { nodeId: name, output, warn() {}, changed() {} }, output);
    rig.broker.attach(service);
    service.usePipeline({ read: ({ payload }) => ({ payload, properties: {} }), close: async () => {} });
    return rig.broker.bound();
  }

  const act = (settings, msg = {}) => dialogs.act(readSettings(dialogSchema, settings).settings, msg, OUTSIDE);
  const begin = (more) => act({ action: "begin", fromService: "A", toService: "B", ...more });
  const send = (dialog, payload) => act({ action: "send" }, { payload, esb: { dialog } });
  const messagesOf = async (port) => (await rig.messages()).filter((message) => message.port === port);
  async function pass(milliseconds) {
    await rig.advance(milliseconds);
    await atRest(rig, { dueWithin: 0 });
  }

  beforeEach(async () => {
    [got, endpointsAreUnreadable] = [[], false];
    const connect = stores.newConnector();
    const withFaultyReads = (listener) => {
      const driver = connect(listener);
      const record = (space, ...rest) =>
        endpointsAreUnreadable && space === "dialogs"
          ? Promise.reject(new Error("bad sector"))
          : driver.record(space, ...rest);
      return new Proxy(driver, { get: (_, method) => (method === "record" ? record : driver[method].bind(driver)) });
    };
    await (rig = new Rig(withFaultyReads, {}, [])).start();
    dialogs = new Dialogs(rig.broker, { nodeId: "broker", secret: "", warn() {}, countDropped() {} }).inUse();
    await addService("A");
  });
  afterEach(() => dialogs.close().then(() => rig.stop()));

  it("store a timer as release 0.1.0 does, and fire one that it has stored", async () => {
    const { id, meta, body, endpoint } = RELEASED;
    const handle = `${endpoint.id}.initiator`;
    const value = JSON.stringify({ ...endpoint, queue: rig.broker.port("A", ["service"]).queueId, timer: id });
    const queue = rig.broker.port("timers", ["timers"]).queueId;
    const due = rig.broker.clock.now() + 1000;
    const operations = [
      { op: "put", space: "dialogs", key: handle, value },
      { op: "insert", id, queue, trace: id, state: "retrying", due, meta, body, terms: [handle] },
    ];
    assert.equal(await rig.broker.store.commit({ operations }), undefined);
    await pass(999);
    assert.deepEqual(got, []);
    await pass(1);
    assert.deepEqual([got, await messagesOf("timers")], [["A DialogTimer"], []]);

    await act({ action: "timer", seconds: 60 }, { esb: { dialog: { handle } } });
    const [timer] = await messagesOf("timers");
    const stored = [timer.state, Buffer.from(timer.meta), Buffer.from(await rig.broker.store.read.body(timer.id))];
    assert.deepEqual(stored, ["retrying", meta, body]);
  });

  it("resend with waits that grow from half a second to under a minute, and never give up", async () => {
    await send(await begin(), "waiting");
    const waits = [];
    for (let attempt = 1; attempt <= 10; attempt++) {
      await pass(waits.at(-1) ?? 0);
      const [{ state, due, attempts }] = await messagesOf("transmission");
      assert.deepEqual([state, attempts], ["retrying", attempt]);
      waits.push(due - rig.broker.clock.now());
    }
    const least = [500, 1000, 2000, 4000, 8000, 16_000, 32_000, 54_000, 54_000, 54_000];
    assert.ok(
      waits.every((wait, at) => wait >= least[at] && wait <= Math.ceil(least[at] * 1.1)),
      String(waits),
    );
  });

  it("suspend what is waiting when the lifetime ends, however long the wait for its retry", async () => {
    const dialog = await begin({ lifetime: 600 });
    for (const payload of [1, 2]) await send(dialog, payload);
    const states = async () =>
      (await messagesOf("transmission")).map(({ state, lane, failure }) => [state, lane, failure?.reason]);
    await pass(599_999);
    assert.deepEqual((await states())[0], ["retrying", dialog.handle, "no-route"]);
    await pass(1);
    const setAside = ["suspended", undefined, "dialog-error"];
    assert.deepEqual([await states(), got], [[setAside, setAside], ["A Error"]]);
    assert.ok((await messagesOf("transmission")).every(({ meta }) => !decodeMeta(meta).notResumable));
  });

  it("count messages as delivered, but not the end of a dialog", async () => {
    await addService("B");
    const dialog = await begin();
    for (const payload of [1, 2]) await send(dialog, payload);
    await act({ action: "end" }, { esb: { dialog } });
    await pass(0);
    assert.deepEqual(got, ["B 1", "B 2", "B EndDialog"]);
    assert.equal(rig.broker.port("transmission", ["transmission"]).totals.delivered, 2);
  });

  for (const port of ["transmission", "B"]) {
    it(`show the error of a read that fails in the queue "${port}", and deliver once it is gone`, async () => {
      await addService("B");
      const { queueId } = rig.broker.port(port, ["transmission", "service"]);
      await rig.broker.setPaused([queueId], true);
      const dialog = await begin();
      for (const payload of [1, 2]) await send(dialog, payload);
      await pass(0);
      endpointsAreUnreadable = true;
      await rig.broker.setPaused([queueId], false);
      await pass(2000);
      const [{ state, failure }] = await messagesOf(port);
      assert.deepEqual([got, state, failure.detail], [[], "retrying", "bad sector"]);
      endpointsAreUnreadable = false;
      await pass(60_000);
      assert.deepEqual(got, ["B 1", "B 2"]);
    });
  }
});
