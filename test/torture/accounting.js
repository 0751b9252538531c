// Judges the evidence of a torture run:
//   sent         [{n, key, fate, status?, id?, at?}], where n is the index; a status of 202 is a receipt
//   deliveries   [{port, n, id, status, intact, at}], as the destination saw them
//   faults       [{kind, from, to, store?}]; a kill has the store as it left it
//   suspensions  [{id, port, reason}], which the operator found and resumed
//   store        as it was at the end
const { isDeepStrictEqual } = require("node:util");
const { CONCURRENCY, portsFor } = require("./flow.js");

const successes = ({ deliveries }) => deliveries.filter(({ status }) => status === 200);
const placeOf = ({ port, n }) => `message ${n} at ${port}`;

/** For each message, the ports that it reached and those that it should have reached and did not. */
function fanOuts(evidence) {
  const reached = new Set(successes(evidence).map(placeOf));
  return evidence.sent.map((message) => {
    const ports = portsFor(message);
    const missed = ports.filter((port) => !reached.has(placeOf({ port, n: message.n })));
    return { ...message, missed, arrived: missed.length < ports.length };
  });
}

/** Each delivery of a message whose port had already had a 200 for it, with that earlier one. */
function repeatsOf({ deliveries }) {
  const latest = new Map();
  return deliveries.flatMap((again) => {
    const first = latest.get(again.id);
    if (again.status === 200) latest.set(again.id, again);
    return first ? [[first, again].toSorted((a, b) => a.at - b.at)] : [];
  });
}

/** After a kill the store says what was in flight. A deploy may repeat as many as the port can have in flight. */
function* unexplainedRepeats(evidence) {
  const excused = new Map();
  for (const [first, again] of repeatsOf(evidence)) {
    const between = evidence.faults.filter(({ from, to }) => from <= again.at && first.at <= to);
    if (between.some(({ store }) => store?.inFlight.some(({ id }) => id === first.id))) continue;
    const excuse = between
      .filter(({ kind }) => kind.endsWith("deploy"))
      .map(({ from }) => `${from} ${first.port}`)
      .find((key) => (excused.get(key) ?? 0) < CONCURRENCY[first.port]);
    if (excuse) excused.set(excuse, (excused.get(excuse) ?? 0) + 1);
    else yield placeOf(again);
  }
}

function* doubled({ deliveries }) {
  const ids = new Map();
  for (const delivery of deliveries) {
    const place = placeOf(delivery);
    if (ids.has(place) && ids.get(place) !== delivery.id) yield `${place}, as ${ids.get(place)} and ${delivery.id}`;
    ids.set(place, delivery.id);
  }
}

/** Every try counts, not only the successful ones. A message suspended at the receive port gives up its place. */
function* outOfOrder({ sent, deliveries, suspensions }) {
  const suspended = new Set(suspensions.map(({ id }) => id));
  const latest = new Map();
  for (const { port, n } of deliveries) {
    const { key, id, status } = sent[n];
    if (port !== "ordered" || status !== 202 || suspended.has(id)) continue;
    if (n < latest.get(key)) yield `message ${n} after message ${latest.get(key)}`;
    else latest.set(key, n);
  }
}

/** A write whose sync failed may still be found after a restart, so only such a refusal may turn out to be stored. */
function refusedYetDelivered(evidence) {
  const doubtful = evidence.faults.filter(({ kind }) => kind === "failing syncs");
  return fanOuts(evidence)
    .filter(({ status, arrived }) => arrived && status !== undefined && status !== 202)
    .filter(({ at }) => !doubtful.some(({ from, to }) => from <= at && at <= to))
    .map(({ n, status }) => `message ${n}, answered with ${status}`);
}

const eachStore = (judge) => (evidence) =>
  [...evidence.faults, { ...evidence, kind: "end" }].flatMap(({ kind, store }, at) => {
    const problem = store && judge(store);
    return problem ? [`step ${at} (${kind}): ${problem}`] : [];
  });

const isExpected = ({ port, reason }) => reason === "poison" || (port === "wire" && reason === "transport");
const overfullPort = ({ inFlight }) =>
  Object.keys(CONCURRENCY).find((name) => inFlight.filter(({ port }) => port === name).length > CONCURRENCY[name]);

const CHECKS = {
  lost: (evidence) =>
    fanOuts(evidence)
      .filter(({ status, arrived }) => status === 202 && !arrived)
      .map(({ n, id }) => `message ${n}, with the receipt ${id}`),
  "fan-out half done": (evidence) =>
    fanOuts(evidence)
      .filter(({ arrived, missed }) => arrived && missed.length > 0)
      .map(({ n, missed }) => `message ${n} never reached ${missed.join(", ")}`),
  "in a send port twice": doubled,
  "out of order": outOfOrder,
  "repeated though not in flight": unexplainedRepeats,
  "refused yet delivered": refusedYetDelivered,
  "changed or misrouted": (evidence) =>
    successes(evidence)
      .filter(({ n, port, intact }) => !intact || !portsFor(evidence.sent[n]).includes(port))
      .map(placeOf),
  "suspended without cause": ({ suspensions }) =>
    suspensions.filter((each) => !isExpected(each)).map(({ id, port, reason }) => `${id} at ${port}, as ${reason}`),
  "left unfinished": ({ store }) => (store.unfinished > 0 ? [`${store.unfinished} messages`] : []),
  "more in flight than allowed": eachStore(overfullPort),
  "damaged store": eachStore(
    ({ integrity, unpaired }) => (integrity !== "ok" && integrity) || (unpaired > 0 && `${unpaired} unpaired bodies`),
  ),
  "counts unlike a scan": eachStore(
    ({ counted, scanned }) => !isDeepStrictEqual(counted, scanned) && JSON.stringify({ counted, scanned }),
  ),
};

/** For each kind of wrong, its cases. All are empty after a good run. */
function account(evidence) {
  return Object.fromEntries(Object.entries(CHECKS).map(([name, check]) => [name, [...check(evidence)]]));
}

/** Only the kinds of wrong that were found. */
const findings = (evidence) =>
  Object.fromEntries(Object.entries(account(evidence)).filter(([, cases]) => cases.length > 0));

module.exports = { account, findings, repeatsOf };
