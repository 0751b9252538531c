// The engine on a real store, with no Node-RED: the test holds the clock, and ends each run by hand.
const { receiptOf } = require("../../dist/adapters/http/receipt.js");
const { Broker } = require("../../dist/engine/broker/broker.js");
const { DeadLetter } = require("../../dist/engine/failure/dead-letter-port.js");
const { OUTSIDE } = require("../../dist/engine/run/staging.js");
const { lineageOf } = require("../../dist/engine/message/lineage.js");
const { ReceivePort } = require("../../dist/engine/receive/receive-port.js");
const { SendPort } = require("../../dist/engine/send/send-port.js");
const { brokerSchema } = require("../../dist/settings/broker.js");
const { deadLetterSchema } = require("../../dist/settings/dead-letter.js");
const { readSettings } = require("../../dist/settings/fields.js");
const { receivePortSchema } = require("../../dist/settings/receive-port.js");
const { sendPortSchema, withTransportDefaults } = require("../../dist/settings/send-port.js");
const { ManualClock } = require("../support/clock.js");

const PASS_THROUGH = { read: ({ payload }) => ({ payload, properties: {} }), close: async () => {} };

class Rig {
  clock = new ManualClock();
  /** The runs and attempts that have begun and not ended, each `{port, msg, run}`. */
  open = [];
  notices = [];
  warnings = [];
  onBegin = () => {};
  property = (msg, path) => msg[path];
  calls = new Set();

  /** `ports` is a list of settings, each with a `kind` of receive, send or dead-letter. */
  constructor(connect, brokerSettings, ports) {
    Object.assign(this, { connect, brokerSettings, portSettings: ports });
  }

  async start() {
    const life = (this.life = { dead: false });
    const connect = (neighbours) => this.watched((life.driver = this.connect(neighbours)), life);
    const host = { connect, clock: this.clock, log() {}, error() {} };
    this.broker = new Broker(readSettings(brokerSchema, this.brokerSettings).settings, host);
    for (const settings of this.portSettings) this.attach(settings);
    this.broker.start();
    await this.broker.bound();
    await this.settle();
  }

  async stop() {
    await this.broker.close();
  }

  /** Nothing more reaches the store, whatever was on its way. */
  async crash() {
    this.life.dead = true;
    await this.broker.close();
    await this.life.driver.close();
  }

  async redeploy(name) {
    this.broker.hold();
    await this.broker.detach(this.port(name));
    this.attach(this.portSettings.find((settings) => settings.name === name));
    this.broker.start();
    await this.broker.bound();
  }

  port(name) {
    return this.broker.port(name, ["receive", "send", "dead-letter"]);
  }

  /** Resolves with a receive port's receipt. */
  async send(name, msg) {
    const port = this.port(name);
    if (!port.reception) return port.take(msg, OUTSIDE);
    const outcome = await port.reception.store({ msg, canWait: true });
    if (outcome.error) throw outcome.error;
    return receiptOf(await (outcome.later ?? outcome));
  }

  /** Ends a run: handed on to the send ports `to`, and acknowledged with `fault` or as a success. */
  end({ run, msg }, fault, to = []) {
    const { id, trace } = run.job.message;
    for (const name of to) this.port(name).take(msg, { run, parent: { id, trace }, lineage: lineageOf(run.job.meta) });
    run.acknowledge(fault, { payload: undefined });
    run.conclude();
  }

  /** Resolves when the engine has nothing more to say to the store. */
  settle = async () => {
    const isBusy = () => this.calls.size > 0 || [...this.broker.ports].some(({ dispatcher }) => dispatcher.unbegun > 0);
    for (let still = 0; still < 3; still = isBusy() ? 0 : still + 1) {
      await Promise.allSettled(this.calls);
      await new Promise(setImmediate);
    }
  };

  async advance(milliseconds) {
    await this.settle();
    await this.clock.advance(milliseconds, this.settle);
  }

  /** Every stored message, oldest first, with the name of its port. */
  async messages() {
    const { queues } = this.broker.catalogue;
    const all = await this.broker.store.read.list({
      queues: queues.map(({ id }) => id),
      oldestFirst: true,
      limit: 10_000,
    });
    return all.map((message) => ({ ...message, port: queues.find(({ id }) => id === message.queue).name }));
  }

  watched(driver, life) {
    return new Proxy(driver, {
      get:
        (_, method) =>
        async (...args) => {
          if (life.dead) return method === "close" ? undefined : Promise.reject(new Error("crashed"));
          const call = driver[method](...args).finally(() => this.calls.delete(call));
          this.calls.add(call);
          return call;
        },
    });
  }

  attach({ kind, ...raw }) {
    const reach = { wired: true, acknowledge: true, port: true, orderedPort: kind === "receive" };
    const follow = (msg, run) => {
      const begun = { port: raw.name, msg, run };
      this.open.push(begun);
      this.onBegin(begun);
      return { explain: (fault) => fault, close: () => (this.open = this.open.filter((each) => each !== begun)) };
    };
    const host = {
      nodeId: raw.nodeId ?? raw.name,
      output: { downstream: () => reach, follow },
      property: (msg, path) => this.property(msg, path),
      notify: (notice) => this.notices.push(notice),
      warn: (text) => this.warnings.push(text),
      changed() {},
    };
    const [Kind, schema] = {
      receive: [ReceivePort, receivePortSchema],
      send: [SendPort, sendPortSchema],
      "dead-letter": [DeadLetter, deadLetterSchema],
    }[kind];
    const { settings } = readSettings(schema, raw);
    const port = new Kind(this.broker, kind === "send" ? withTransportDefaults(settings) : settings, host);
    this.broker.attach(port);
    if (kind === "receive") port.usePipeline(PASS_THROUGH);
    if (kind === "send") port.use(undefined);
  }
}

module.exports = { Rig };
