const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { newDatabase } = require("../support/postgres.js");
const { atRest } = require("../support/rest.js");
const { payloads, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const d = require("./support.js");

const { act, begin, on, say, story, talk } = d;

describe("Dialogs on instances that share a PostgreSQL store @full", () => {
  let postgres;
  before(async function () {
    postgres = await newDatabase(this);
  });
  const [first, second, plant] = d.useSites("first", "second", "plant");
  after(() => postgres?.stop());

  function openBoth(...nodes) {
    const shared = { store: "postgres", connection: postgres.newStoreUrl(), instanceId: "office" };
    return Promise.all([first, second].map((site) => site.open(shared, d.controls(), d.service("A"), ...nodes)));
  }
  const seenByEither = async (probe, count) => {
    const seen = () => [first, second].flatMap((site) => site.probes[probe] ?? []);
    await until(() => seen().length >= count, `${count} messages at ${probe}`);
    await atRest([first, second, plant].filter(({ alive }) => alive));
    return seen();
  };

  it("keeps each dialog's order while both instances send, transmit and receive", async () => {
    await openBoth(
      d.servicePort("B", {}, "witness"),
      f.sendPort("witness", { transport: "service", toService: "C", orderKey: "esb.dialog.id" }),
    );
    const refs = await Promise.all(upTo(5).map(() => begin(first)));
    for (const n of upTo(10))
      await act(
        n % 2 ? first : second,
        "send",
        ...refs.flatMap((ref, dialog) => [0, 1].map((m) => on(ref, { dialog, n: 2 * n + m }))),
      );
    await first.messages({ port: "witness" }, 100);
    await act(second, "end", ...refs.map((ref) => on(ref)));
    await d.allEnded(first);
    await second.deploy([]);
    await first.change({}, first.nodes, d.service("C"));
    const got = payloads(await first.seenAtRest("C.got", 100));
    assert.deepEqual(
      refs.map((_, at) => got.filter(({ dialog }) => dialog === at).map(({ n }) => n)),
      refs.map(() => upTo(20)),
    );
  });

  it("fires on another instance, once, the timer of one that has died", async () => {
    await openBoth(d.action("timer", "timer", { seconds: 0.5 }));
    await first.api("ports/timers/pause", {});
    await act(first, "timer", on(await begin(first)));
    await first.kill();
    await second.api("ports/timers/start", {});
    assert.deepEqual(story(await second.seenAtRest("A.got")), ["DialogTimer"]);
    await second.messages({}, 1);
  });

  it("sends a reply through the one instance to which the initiator is connected", async () => {
    await openBoth(d.service("B"));
    await plant.open(
      { listen: false },
      d.controls(),
      d.service("A"),
      d.table("outgoing", [{ service: "B", address: first.address }]),
    );
    await talk(plant, "begin", "request");
    const [{ esb }] = await seenByEither("B.got", 1);
    for (const n of upTo(5)) {
      await say(second, esb.dialog, n);
      await plant.seen("A.got", n + 1);
    }
    assert.deepEqual(payloads(await plant.seenAtRest("A.got", 5)), upTo(5));
  });

  it("gives a reply to the instance that takes it, although one on standby connected last", async () => {
    await plant.open({}, d.controls(), d.service("B"));
    await openBoth(d.table("outgoing", [{ service: "B", address: plant.address }]));
    await second.deploy([]);
    await talk(first, "begin", "request");
    const [{ esb }] = await plant.seen("B.got");
    await first.messages({ state: "done" });
    // Only the standby has this port, so its message shows that it has connected.
    await second.change({ standby: true }, second.nodes, f.sendPort("out", { transport: "service", toService: "B" }));
    second.send("out", { payload: "connected" });
    await plant.seen("B.got", 2);
    await say(plant, esb.dialog, "reply");
    assert.deepEqual(payloads(await seenByEither("A.got", 1)), ["reply"]);
  });

  it("keeps a dialog going when its mirror takes over", async () => {
    await openBoth(d.service("B"));
    await second.change({ standby: true });
    const route = { service: "B", address: first.address, mirrorAddress: second.address };
    await plant.open({ listen: false }, d.controls(), d.service("A"), d.table("outgoing", [route]));
    const ref = await talk(plant, "begin", 1);
    await second.messages({ port: "B", state: "done" });
    await first.stop();
    await say(plant, ref, 2);
    await second.change({ standby: false });
    assert.deepEqual(payloads(await seenByEither("B.got", 2)), [1, 2]);
  });
});
