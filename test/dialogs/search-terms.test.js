const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const { arrivalIdOf } = require("../../dist/engine/dialogs/arrivals.js");
const { decode, encode } = require("../../dist/store/codec.js");
const f = require("../support/flows.js");
const { describeFlows, payloads } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { useBrokers } = require("../link/brokers.js");
const d = require("./support.js");

/** A message on the dialog `ref` that has the handle of another side as a property. */
const mentioning = (ref, handle, payload) => ({ payload, esb: { dialog: ref, properties: { Related: handle } } });

describeFlows(
  "A message with another dialog's handle as a property",
  (red) => {
    const controls = () => [
      f.broker(),
      ...d.controls(),
      ...d.action("cleanup", "end", { cleanup: true }),
      ...d.service("A"),
    ];

    for (const action of ["end", "cleanup"]) {
      it(`is still read by its service after the other dialog's ${action}`, async () => {
        await red.reset([...controls(), ...d.service("B", { system: false })]);
        const ending = await d.talk(red, "begin", "read");
        const [{ esb }] = await red.seen("B.got");
        await red.messages({ port: "B", state: "done" });
        await red.api("ports/B/pause", {});
        await d.say(red, ending, "unread");
        await d.act(red, "send", mentioning(await d.begin(red), esb.dialog.handle, "bystander"));
        await red.messages({ port: "B", state: "queued" }, 2);

        await d.act(red, action, d.on(esb.dialog));
        await red.api("ports/B/start", {});
        await red.messages({ port: "B", state: "queued,active" }, 0);
        assert.deepEqual(payloads(await red.seen("B.got", 2)), ["read", "bystander"]);
        await red.messages({ port: "B", state: action === "end" ? "suspended" : "terminated" }, 1);
      });
    }

    it("is still transmitted after the other dialog's cleanup", async () => {
      const flow = controls();
      await red.reset(flow);
      const forgotten = await d.talk(red, "begin", "withdrawn");
      await d.act(red, "send", mentioning(await d.begin(red), forgotten.handle, "bystander"));
      await red.messages({ kind: "transmission", state: "retrying" }, 2);

      await d.act(red, "cleanup", d.on(forgotten));
      await red.deploy([...flow, ...d.service("B")]);
      await red.messages({ kind: "transmission", state: "queued,active,retrying" }, 0);
      assert.deepEqual(payloads(await red.seen("B.got")), ["bystander"]);
    });
  },
  ["SQLite", "PostgreSQL"],
);

describe("A message with the id of a later one as a property", () => {
  const [site] = d.useSites("site");
  const { broker } = useBrokers();

  it("is not taken for a batch that holds the later one", async () => {
    await site.open({}, d.service("B"));
    const links = await broker("far");
    const peer = await until(() => links.dial(site.address));
    const stream = randomUUID();
    const deliver = async (...parcels) => {
      const envelopes = [{ id: stream, service: "B", via: ["far"], batch: true, parcels }];
      return decode(await peer.request(Buffer.from(encode({ is: "deliver", envelopes }))))[0];
    };
    const [first, second, later] = ["first", "second", "later"].map((payload) => {
      const id = randomUUID();
      return { id, trace: id, hops: 1, properties: {}, body: Buffer.from(encode({ payload })) };
    });
    second.properties.Next = arrivalIdOf(later.id, "B");
    await until(async () => (await deliver(first)).is === "stored");
    await deliver(second);

    assert.equal((await deliver(first, later)).count, 2);
    await site.messages({ port: "B", state: "queued,active" }, 0);
    assert.deepEqual(payloads(await site.seen("B.got", 3)), [["first"], ["second"], ["later"]]);
  });
});
