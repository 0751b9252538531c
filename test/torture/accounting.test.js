const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const Database = require("better-sqlite3");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { Rig } = require("../engine/rig.js");
const { scratchFolder } = require("../support/scratch.js");
const { findings } = require("./accounting.js");
const { CONCURRENCY, portsFor } = require("./flow.js");
const { inspectStore } = require("./inspect.js");

const storeWith = (inFlight) => ({ integrity: "ok", counted: [], scanned: [], unpaired: 0, unfinished: 0, inFlight });

/** Message n is delivered at time n, and the last one is a dead letter. A kill and a deploy follow. */
function goodEvidence() {
  const sent = Array.from({ length: 10 }, (_, n) => ({ n, key: 0, fate: "good", status: 202, id: `in ${n}`, at: n }));
  sent[9].fate = "doomed";
  const deliveries = sent.flatMap(({ n, fate }) =>
    portsFor({ fate }).map((port) => ({ port, n, id: `${port} ${n}`, status: 200, intact: true, at: n })),
  );
  const faults = [{ kind: "kill", from: 20, to: 21, store: storeWith([{ id: "plain 8", port: "plain" }]) }];
  return { sent, deliveries, faults, suspensions: [], store: storeWith([]) };
}

const deliveryOf = ({ deliveries }, id) => deliveries.find((each) => each.id === id);
const repeat = (evidence, id, changes) => evidence.deliveries.push({ ...deliveryOf(evidence, id), at: 30, ...changes });
const drop = (evidence, test) => (evidence.deliveries = evidence.deliveries.filter((each) => !test(each)));

function repeatAfterDeploy(evidence, count) {
  evidence.faults.push({ kind: "nodes deploy", from: 25, to: 26 });
  for (let n = 0; n < count; n++) repeat(evidence, `wire ${n}`);
}

const REPEATED = "repeated though not in flight";
const DOCTORINGS = [
  ["nothing changed", () => {}],
  ["a repeat of what a kill found in flight", (evidence) => repeat(evidence, "plain 8")],
  ["as many repeats after a deploy as fit in flight", (evidence) => repeatAfterDeploy(evidence, CONCURRENCY.wire)],
  ["an unanswered message that never came", ({ sent }) => sent.push({ n: 10, key: 0, fate: "good" })],
  ["a receipt without deliveries", (evidence) => drop(evidence, ({ n }) => n === 3), "lost"],
  ["one branch missing", (evidence) => drop(evidence, ({ id }) => id === "wire 3"), "fan-out half done"],
  ["a dead letter missing", (evidence) => drop(evidence, ({ port }) => port === "dead"), "fan-out half done"],
  ["a delivery that only failed", (evidence) => (deliveryOf(evidence, "plain 3").status = 503), "fan-out half done"],
  ["a second copy", (evidence) => repeat(evidence, "plain 3", { id: "copy" }), "in a send port twice"],
  ["deliveries turned round", ({ deliveries }) => deliveries.reverse(), "out of order"],
  ["a repeat of what a kill did not find in flight", (evidence) => repeat(evidence, "plain 3"), REPEATED],
  ["a repeat before the kill", (evidence) => repeat(evidence, "plain 8", { at: 15 }), REPEATED],
  ["one repeat too many after a deploy", (evidence) => repeatAfterDeploy(evidence, CONCURRENCY.wire + 1), REPEATED],
  ["a refusal that was stored", ({ sent }) => (sent[3].status = 503), "refused yet delivered"],
  ["a changed body", ({ deliveries }) => (deliveries[0].intact = false), "changed or misrouted"],
  [
    "a timeout that the flow does not cause",
    ({ suspensions }) => suspensions.push({ id: "plain 3", port: "plain", reason: "timeout" }),
    "suspended without cause",
  ],
  ["a message still waiting", ({ store }) => store.unfinished++, "left unfinished"],
  [
    "a backlog in flight",
    ({ faults }) => faults[0].store.inFlight.push(...Array(CONCURRENCY.plain).fill({ id: "more", port: "plain" })),
    "more in flight than allowed",
  ],
  ["damage after a kill", ({ faults }) => (faults[0].store.integrity = "page 3 is never used"), "damaged store"],
];

describe("The torture run's accounting", () => {
  for (const [what, doctor, finding] of DOCTORINGS) {
    it(finding ? `reports ${what} as "${finding}"` : `accepts ${what}`, () => {
      const evidence = goodEvidence();
      doctor(evidence);
      assert.deepEqual(Object.keys(findings(evidence)), finding ? [finding] : []);
    });
  }

  describe("of a real store", () => {
    const original = path.join(scratchFolder(), "esb.sqlite");
    before(async () => {
      const rig = new Rig(() => sqliteDriver(original), {}, [{ kind: "send", name: "plain" }]);
      await rig.start();
      await rig.send("plain", { payload: 1 });
      await rig.settle();
      rig.end(rig.open[0]);
      await rig.settle();
      await rig.stop();
    });

    const WRONG_INDEX = "CREATE UNIQUE INDEX by_id ON messages (size)";
    for (const [what, sql, expected] of [
      ["nothing in an untouched one", "", []],
      ["a wrong count", "UPDATE counts SET count = count + 1", ["counts unlike a scan"]],
      ["a missing body", "DELETE FROM bodies", ["damaged store"]],
      [
        "an index that disagrees with its table",
        `PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = '${WRONG_INDEX}' WHERE name = 'by_id'`,
        ["damaged store"],
      ],
    ]) {
      it(`finds ${what}`, () => {
        const file = path.join(scratchFolder(), "esb.sqlite");
        fs.copyFileSync(original, file);
        new Database(file).unsafeMode().exec(sql).close();
        assert.deepEqual(Object.keys(findings({ ...goodEvidence(), store: inspectStore(file) })), expected);
      });
    }
  });
});
