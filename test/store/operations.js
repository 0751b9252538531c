// Short ways to write a store's operations, and to apply them.
const assert = require("node:assert/strict");

const NOW = 1_000_000;
const bytes = (text) => Buffer.from(text);

const insert = (id, more) => ({
  op: "insert",
  id,
  queue: 1,
  trace: id,
  state: "queued",
  meta: bytes(`meta ${id}`),
  body: bytes(`body ${id}`),
  terms: [],
  ...more,
});

/** Settles a message that was claimed. */
const settle = ({ id, claim }, state, more) => ({ op: "update", id, queue: 1, claim, state, ...more });
/** Changes a message that is in the state `from`. */
const change = (id, from, state, more) => ({ op: "update", id, queue: 1, states: [from], state, ...more });
const put = (key, value, more) => ({ op: "put", space: "s", key, value, ...more });
const demand = (more) => ({ queue: 1, limit: 100, bytes: 1e9, ...more });
const failure = (reason, more) => ({ reason, code: "1", description: "It failed.", port: "p", attempts: 1, ...more });
const idsOf = (messages) => messages.map(({ id }) => id);

/** A driver with a clock that the test moves. A unit is one operation or a list of them. */
class Handle {
  now = NOW;

  constructor(driver) {
    this.driver = driver;
  }

  apply(units, demands = []) {
    return this.driver.apply({ now: this.now, units: units.map((unit) => ({ operations: [unit].flat() })), demands });
  }

  async write(...units) {
    assert.deepEqual((await this.apply(units)).refusals, []);
  }

  async supply(more, ...units) {
    const { refusals, supplies } = await this.apply(units, [demand(more)]);
    assert.deepEqual(refusals, []);
    return supplies[0];
  }

  async claim(more, ...units) {
    return (await this.supply(more, ...units)).messages;
  }

  async claimIds(more, ...units) {
    return idsOf(await this.claim(more, ...units));
  }

  async stateOf(id) {
    return (await this.driver.message(id))?.state;
  }

  async listIds(query) {
    return idsOf(await this.driver.list({ queues: [0, 1, 2], limit: 100_000, oldestFirst: true, ...query }));
  }

  async assertCountsEqualScan() {
    const scanned = {};
    for (const { queue, state, failure } of await this.driver.list({ queues: [0, 1, 2], limit: 100_000 })) {
      const key = `${queue} ${state} ${failure?.reason}`;
      scanned[key] = (scanned[key] ?? 0) + 1;
    }
    assert.deepEqual(await this.counts(), scanned);
  }

  async counts() {
    const counts = await this.driver.counts();
    return Object.fromEntries(counts.map(({ queue, state, reason, count }) => [`${queue} ${state} ${reason}`, count]));
  }
}

module.exports = { NOW, Handle, bytes, insert, settle, change, put, demand, failure, idsOf };
