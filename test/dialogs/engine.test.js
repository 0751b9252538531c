// Dialogs on a real store with no Node-RED, where the test holds the clock and can make the store's reads fail.
const assert = require("node:assert/strict");
const { Dialogs } = require("../../dist/engine/dialogs/dialogs.js");
const { Service } = require("../../dist/engine/dialogs/service.js");
const { decodeMeta } = require("../../dist/engine/message/meta.js");
const { actOn, resume } = require("../../dist/engine/operator/operator.js");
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

/** The test decides when the check of such a message answers, and so how long its window is in flight. */
const XML_CONTRACT = {
  messageTypes: [{ name: "Xml", validation: "xml" }],
  contracts: [{ name: "Checked", messages: [{ type: "Xml" }] }],
};

describeStores("The dialogs' queues", (stores) => {
  let rig, dialogs, got, endpointsAreUnreadable, checkXml, held;

  /** A run of the service ends at once, unless its payload is "hold". That one is left in `held`. */
  function addService(name, more) {
    const output = {
      downstream: () => ({ wired: true, acknowledge: true }),
      follow(msg, run) {
        got.push(`${name} ${msg.esb.dialog.system ?? msg.payload}`);
        if (msg.payload === "hold") held = { run, msg };
        else queueMicrotask(() => rig.end({ run, msg }));
        return { explain: (fault) => fault, close() {} };
      },
    };
    const { settings } = readSettings(receivePortSchema, { name, source: "service", ...more });
    const host = { nodeId: name, output, property: (msg, path) => msg[path], warn() {}, changed() {} };
    const service = new Service(dialogs, settings, host, output);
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

  async function start() {
    await rig.start();
    const host = { nodeId: "broker", secret: "", warn() {}, countDropped() {}, wellFormed: () => checkXml() };
    dialogs = new Dialogs(rig.broker, host).inUse();
    await addService("A");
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
    rig = new Rig(withFaultyReads, XML_CONTRACT, []);
    await start();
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

  /** Sends on a dialog with the contract "Checked", so that all the messages are in one window. */
  async function sendWindow(dialog, messages) {
    const sending = messages.map((msg) => act({ action: "send", messageType: "Xml" }, { ...msg, esb: { dialog } }));
    await Promise.all(sending);
    await rig.settle();
  }

  it("go on with other dialogs while large windows wait for a slow far side", async () => {
    await addService("B");
    await addService("Slow", { contracts: ["Checked"] });
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    checkXml = () => answered;
    // As objects these take many times their stored size.
    const rows = Array.from({ length: 3000 }, (_, n) => ({ n }));
    const slowDialogs = 8;
    const window = Array.from({ length: 25 }, () => ({ payload: "slow", rows }));
    for (let n = 0; n < slowDialogs; n++)
      await sendWindow(await begin({ toService: "Slow", contract: "Checked" }), window);

    await send(await begin(), "quick");
    await atRest(rig, { active: slowDialogs, dueWithin: 0 });
    assert.deepEqual(got, ["B quick"]);
    answer();
    await pass(0);
    assert.equal(got.length, 1 + slowDialogs * window.length);
  });

  it("still ask for the party of a message that was unread at the end, when it is moved to a receive port", async () => {
    await addService("B", { partySource: "property", partyValue: "from", unauthenticated: "suspend" });
    rig.attach({ kind: "receive", name: "in" });
    await rig.broker.bound();
    const dialog = await begin();
    await act({ action: "send" }, { payload: "hold", from: "Contoso", esb: { dialog } });
    await send(dialog, "from a stranger");
    await atRest(rig, { active: 1, dueWithin: 0 });
    await act({ action: "end" }, held.msg);
    rig.end(held);
    await pass(0);
    const unread = (await messagesOf("B")).filter(({ state }) => state === "suspended");
    assert.deepEqual(
      unread.map(({ failure }) => failure.reason),
      ["dialog-error"],
    );

    await actOn(rig.broker, unread, resume(undefined, rig.port("in").queue));
    await rig.settle();
    const moved = (await messagesOf("in")).map(({ state, failure }) => [state, failure?.reason]);
    assert.deepEqual(moved, [["suspended", "unauthorized"]]);
  });

  it("suspend a refused window after a crash that comes between the dialog's error and the suspensions", async () => {
    await addService("B");
    const { store } = rig.broker;
    const commitWithRetry = store.commitWithRetry.bind(store);
    const crashed = new Promise((resolve) => {
      store.commitWithRetry = (unit) => {
        if (!rig.life.dead && unit.operations[0]?.state === "suspended") resolve(rig.crash());
        return commitWithRetry(unit);
      };
    });
    const dialog = await begin({ contract: "Checked" });
    await Promise.all(
      [1, 2, 3].map((payload) => act({ action: "send", messageType: "Xml" }, { payload, esb: { dialog } })),
    );
    await crashed;
    await dialogs.close();

    got = [];
    await start();
    // The service would take the messages now, but the error that is stored must keep them back.
    await addService("B", { contracts: ["Checked"] });
    await pass(0);
    const left = (await messagesOf("transmission")).map(({ state, failure }) => [
      state,
      /-8408/.test(failure.description),
    ]);
    assert.deepEqual([left, got], [Array(3).fill(["suspended", true]), ["A Error"]]);
  });

  it("deliver a window once and in order when its acknowledgement meets a conflict and then a read that fails", async () => {
    await addService("B", { contracts: ["Checked"] });
    await rig.broker.setPaused([rig.broker.port("B", ["service"]).queueId], true);
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    checkXml = () => answered;
    const dialog = await begin({ contract: "Checked" });
    await sendWindow(dialog, [{ payload: 1 }, { payload: 2 }, { payload: 3 }]);
    // The timer changes the endpoint that the attempt has read.
    await act({ action: "timer", seconds: 3600 }, { esb: { dialog } });
    await sendWindow(dialog, [{ payload: 4 }]);
    endpointsAreUnreadable = true;
    answer();
    await pass(0);
    const [head] = await messagesOf("transmission");
    assert.deepEqual([head.state, head.failure.detail, (await messagesOf("B")).length], ["retrying", "bad sector", 3]);

    endpointsAreUnreadable = false;
    await rig.broker.setPaused([rig.broker.port("B", ["service"]).queueId], false);
    await pass(2000);
    assert.deepEqual(got, ["B 1", "B 2", "B 3", "B 4"]);
    assert.deepEqual(
      (await messagesOf("transmission")).map(({ state }) => state),
      Array(4).fill("done"),
    );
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
