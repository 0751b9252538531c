const assert = require("node:assert/strict");
const fc = require("fast-check");
const { actOn, resume, terminate } = require("../../dist/engine/operator/operator.js");
const { describeStores } = require("../support/stores.js");
const { itHolds } = require("./property.js");
const { Rig } = require("./rig.js");

const RETRIES = { in: 1, ordered: 2, plain: 1, spare: 0, failures: 0 };
const BROKER = { retryRules: [0, 1, 2].map((retries) => ({ name: `r${retries}`, retries, interval: 2, factor: 2 })) };
const PORTS = [
  { kind: "receive", name: "in", concurrency: 3 },
  { kind: "send", name: "ordered", concurrency: 2, ordered: true, orderKey: "key" },
  { kind: "send", name: "plain", concurrency: 2, backup: "spare", routeFailures: true },
  { kind: "send", name: "spare", concurrency: 1, routeFailures: true },
  { kind: "dead-letter", name: "failures" },
].map((port) => ({ retryRule: `r${RETRIES[port.name]}`, timeout: 30, ...port }));

const FAULTS = {
  success: undefined,
  retry: { reason: "transport", description: "away" },
  final: { reason: "transport", description: "refused", final: true },
};
const UNFINISHED = ["queued", "active", "retrying", "suspended"];

const which = fc.nat(20);
const portName = fc.constantFrom("in", "ordered", "plain");
const step = (weight, kind, values = {}) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), hurried: fc.boolean(), ...values }),
});
const steps = fc.array(
  fc.oneof(
    step(6, "accept", { key: fc.constantFrom("a", "b") }),
    step(16, "end", { which, outcome: fc.constantFrom("success", "success", "retry", "retry", "final") }),
    step(4, "wait", { seconds: fc.constantFrom(1, 3, 10, 31) }),
    step(1, "deploy"),
    step(1, "redeploy", { portName }),
    step(1, "abandon", { which }),
    step(1, "crash"),
    step(2, "resume", { which }),
    step(1, "terminate", { which }),
    step(1, "pause", { portName, paused: fc.boolean() }),
  ),
  { minLength: 30, maxLength: 80, size: "max" },
);

/** Plays steps on the engine, and checks after each what must always hold. */
class Play {
  accepted = [];
  /** The ids whose run or attempt was told of a success, and those that an operator ended. */
  succeeded = new Set();
  terminated = new Set();
  finished = new Map();
  /** The traces of the receive port's runs, by when each last began. */
  began = [];
  broken = [];

  constructor(connect) {
    this.rig = new Rig(connect, BROKER, PORTS);
    this.rig.onBegin = ({ port, msg }) => {
      if (msg.esb.attempt > RETRIES[port] + 1) this.broken.push(`attempt ${msg.esb.attempt} at ${port}`);
      if (port === "in") this.began = [...this.began.filter((id) => id !== msg.esb.id), msg.esb.id];
    };
  }

  async accept({ key }) {
    this.accepted.push((await this.rig.send("in", { key })).payload.id);
  }

  end({ which, outcome }) {
    const begun = this.rig.open[which % this.rig.open.length];
    if (!begun) return;
    if (outcome === "success") this.succeeded.add(begun.msg.esb.id);
    this.rig.end(begun, FAULTS[outcome], begun.port === "in" ? ["ordered", "plain"] : []);
  }

  wait = ({ seconds }) => this.rig.advance(seconds * 1000);
  deploy = () => this.rig.stop().then(() => this.rig.start());
  redeploy = ({ portName }) => this.rig.redeploy(portName);
  abandon = ({ which }) => this.rig.open[which % this.rig.open.length]?.run.abandon();
  crash = () => this.rig.crash().then(() => this.rig.start());
  pause = ({ portName, paused }) => this.rig.broker.setPaused([this.rig.port(portName).queueId], paused);

  async pick(which, states) {
    const found = (await this.rig.messages()).filter(({ state }) => states.includes(state));
    return found[which % found.length];
  }

  async resume({ which }) {
    await actOn(this.rig.broker, [await this.pick(which, ["suspended", "retrying"])], resume("test"));
  }

  async terminate({ which }) {
    const message = await this.pick(which, UNFINISHED);
    if ((await actOn(this.rig.broker, [message], terminate("test"))).count > 0) this.terminated.add(message.id);
  }

  async check() {
    await this.rig.settle();
    const all = await this.rig.messages();
    const at = (port) => all.filter((message) => message.port === port);
    assert.deepEqual(this.broken, []);
    assert.deepEqual(
      at("in").map(({ id }) => id),
      this.accepted,
    );
    const counted = (await this.rig.broker.store.read.counts()).reduce((sum, { count }) => sum + count, 0);
    assert.equal(counted, all.length);
    for (const message of all)
      this.checkMessage(
        message,
        all.filter(({ parent }) => parent === message.id),
      );
    this.checkOrder(at("ordered"));
    return all;
  }

  checkMessage({ id, port, state, attempts, failure }, children) {
    const offspring = { done: { in: ["ordered", "plain"] }, failed: { spare: ["failures"] } }[state]?.[port] ?? [];
    if (state === "failed" && port === "plain")
      offspring.push(failure.description === "refused" ? "failures" : "spare");
    assert.deepEqual(
      children.map((child) => child.port),
      offspring,
      `what came of a ${state} message of ${port}`,
    );
    assert.ok(attempts <= RETRIES[port] + 1);
    if (failure?.description === "away" && (state === "suspended" || state === "failed"))
      assert.equal(attempts, RETRIES[port] + 1);
    if (state === "done") assert.ok(this.succeeded.has(id), "done without a success");
    assert.equal(state === "terminated", this.terminated.has(id));
    assert.equal(this.finished.get(id) ?? state, state, "a finished message was turned back");
    if (!UNFINISHED.includes(state)) this.finished.set(id, state);
  }

  checkOrder(messages) {
    const traces = messages.map(({ trace }) => trace);
    assert.deepEqual(
      traces,
      this.began.filter((id) => traces.includes(id)),
      "runs commit in the order in which they began",
    );
    const inFlight = this.rig.open.filter(({ port, run }) => port === "ordered" && !run.isOverdue);
    for (const { msg } of inFlight) {
      const head = messages.find(({ lane, state }) => lane === `"${msg.key}"` && UNFINISHED.includes(state));
      assert.equal(msg.esb.id, head?.id, "only the first of a key is in flight");
    }
  }

  /** With every destination up and an operator at hand, nothing may be left behind. */
  async finish() {
    for (const portName of ["in", "ordered", "plain"]) await this.pause({ portName, paused: false });
    for (let round = 0; round < 200; round++) {
      const left = (await this.check()).filter(({ state }) => UNFINISHED.includes(state));
      if (left.length === 0) return;
      if (this.rig.open.length === 0) {
        await actOn(this.rig.broker, left, resume("test"));
        await this.rig.advance(1000);
      }
      while (this.rig.open.length > 0) this.end({ which: 0, outcome: "success" });
    }
    assert.fail(`Stuck: ${(await this.rig.messages()).map(({ port, state }) => `${port} ${state}`)}`);
  }
}

describeStores("The engine, under random work, faults, deploys, crashes and operators", (store) => {
  itHolds(
    "keeps every message in one state, each key in order, and every rule's attempts",
    { first: 7, all: 25 },
    fc.asyncProperty(steps, async (all) => {
      const play = new Play(store.newConnector());
      await play.rig.start();
      try {
        for (const each of all) {
          await play[each.kind](each);
          // A hurried step leaves its writes on their way when the next one, perhaps a crash, comes.
          if (!each.hurried) await play.check();
        }
        await play.finish();
      } finally {
        await play.rig.stop();
      }
    }),
  );
});
