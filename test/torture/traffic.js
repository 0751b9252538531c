// The world outside the bus: those who send to it and those to whom it delivers. Both write down all that they see.
const { setTimeout: sleep } = require("node:timers/promises");
const { startHttpServer } = require("../support/http-server.js");
const { seeded } = require("./random.js");

const SENDERS = 6;
const PADDING = "x".repeat(1000);
const FATES = ["flaky", "flaky", "doomed", "rejected once", ...Array(16).fill("good")];

/** A request that a deploy drops between two nodes is never answered. */
const PATIENCE_MS = 3000;

function answerTo(port, fate, tries) {
  if (fate === "flaky" && tries <= 2) return 503;
  if (fate === "doomed" && port === "plain") return 400;
  return fate === "rejected once" && port === "wire" && tries === 1 ? 400 : 200;
}

/** Serves every send port at /<its name>, and adds each request to `deliveries`. */
async function startDestination(deliveries) {
  const tries = new Map();
  const destination = await startHttpServer(async ({ url, headers, text }) => {
    destination.requests.length = 0;
    const { n, fate, padding } = JSON.parse(text);
    const port = url.slice(1);
    const which = `${port} ${n}`;
    tries.set(which, (tries.get(which) ?? 0) + 1);
    const status = answerTo(port, fate, tries.get(which));
    const id = headers["idempotency-key"].replaceAll('"', "");
    deliveries.push({ port, n, id, status, intact: padding === PADDING, at: Number(headers["sent-at"] ?? Date.now()) });
    await sleep(n % 8);
    return status;
  });
  return destination;
}

/** Each sender has a key of its own, and sends one message at a time, once. Gives the function that stops them. */
function startSenders(url, seed, sent) {
  let stopped = false;
  async function send(key) {
    const random = seeded(`${seed} ${key}`);
    for (;;) {
      if (stopped) return;
      const message = { n: sent.length, key, fate: random.pick(FATES) };
      const body = JSON.stringify({ ...message, padding: PADDING });
      sent.push(message);
      try {
        const headers = { "content-type": "application/json" };
        const response = await fetch(url, { method: "POST", body, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
        const text = await response.text();
        if (response.status === 202) message.id = JSON.parse(text).id;
        Object.assign(message, { status: response.status, at: Date.now() });
      } catch {
        // No answer came, so the message may or may not have been stored.
      }
      await sleep(message.status === 202 ? random.below(50) : 100);
    }
  }
  const senders = Array.from({ length: SENDERS }, (_, key) => send(key));
  return () => {
    stopped = true;
    return Promise.all(senders);
  };
}

module.exports = { startDestination, startSenders };
