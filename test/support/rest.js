// A test that something never happens, or happens only once, must not pass on its first look. It lets the system come to
// rest: nothing is under way, and several looks in a row find the same.
const { setTimeout: sleep } = require("node:timers/promises");
const { isDeepStrictEqual } = require("node:util");
const { GIVE_UP_MS } = require("./wait.js");

const SAME_LOOKS = 3;
const PAUSE_MS = 15;

/** What a broker's store holds once all that it has been given is written. It runs in the broker's own process. */
async function lookAtBroker({ store, ports }, dueWithin) {
  // After a deploy, messages wait outside the store's view until their port has its queue and has loaded its libraries.
  const starting = [...ports].some((port) => port.problem === undefined && !(port.queue && port.prepared));
  // Writes are committed in order, so when this empty one is answered, those before it have been applied.
  await store.commit({ operations: [] });
  const counts = await store.read.counts();
  const inState = (state) => counts.filter((count) => count.state === state);
  const queues = [...new Set(inState("retrying").map(({ queue }) => queue))];
  const now = store.clock.now();
  const retries = queues.length > 0 ? await store.read.list({ queues, states: ["retrying"], limit: 1000 }) : [];
  return {
    starting,
    active: inState("active").reduce((sum, { count }) => sum + count, 0),
    // A retry that is overdue is held back, as by a paused port. If it were not, the next look would differ.
    dueSoon: retries.filter(({ due }) => due > now && due <= now + dueWithin).length,
    counts: counts.map(({ queue, state, reason, count }) => `${queue} ${state} ${reason ?? ""}: ${count}`).toSorted(),
    attempts: retries.reduce((sum, { attempts }) => sum + attempts, 0),
  };
}

/**
 * Resolves when the systems are at rest together. Each is a `NodeRed`, or has a `broker` in this process.
 *
 * - `active` is how many messages the test is keeping in a run or an attempt on purpose.
 * - `dueWithin` is how many milliseconds ahead a retry or a stored timer is waited for. Give 0 with a manual clock.
 * - `watch` gives anything else that must have stopped changing, such as the number of requests that a server has had.
 *
 * It cannot see a timer of a flow's own outside a run, or a folder's next poll. Wait for what those do first.
 */
async function atRest(systems, { active = 0, dueWithin = 1000, watch } = {}) {
  const lookAt = async (system) =>
    system.look ? system.look(dueWithin) : { brokers: [await lookAtBroker(system.broker, dueWithin)] };
  const isBusy = (broker) => broker.starting || broker.active > active || broker.dueSoon > 0;
  const deadline = Date.now() + GIVE_UP_MS;
  let last;
  for (let same = 0; ; await sleep(PAUSE_MS)) {
    const looks = await Promise.all([systems].flat().map(lookAt));
    const now = { looks, watched: structuredClone(await watch?.()) };
    if (looks.some(({ brokers }) => brokers.some(isBusy))) same = 0;
    else same = isDeepStrictEqual(now, last) ? same + 1 : 1;
    if (same === SAME_LOOKS) return;
    if (Date.now() > deadline) throw new Error(`The system does not come to rest: ${JSON.stringify(now)}`);
    last = now;
  }
}

module.exports = { atRest, lookAtBroker };
