const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const { incomingIdOf } = require("../../dist/engine/dialogs/receive/incoming-message.js");
const { decode, encode } = require("../../dist/store/codec.js");
const { payloads } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { useBrokers } = require("../link/brokers.js");
const d = require("./support.js");

describe("What a broker makes of another's requests", () => {
  const [site] = d.useSites("site");
  const { broker } = useBrokers();
  let links, peer;

  beforeEach(async () => {
    await site.open({ maxMessageSize: 0.1 }, d.controls(), d.service("B"));
    links = await broker("far", { handle: async () => Buffer.from(encode("nonsense")) });
    peer = await until(() => links.dial(site.address));
    await until(async () => (await deliver({ id: randomUUID(), parcels: [] })).is === "stored");
  });

  const parcel = (payload, more) => {
    const id = randomUUID();
    return { id, trace: id, type: "DEFAULT", hops: 1, properties: {}, body: Buffer.from(encode({ payload })), ...more };
  };
  const ask = async (request) => decode(await peer.request(Buffer.from(encode(request))));
  const deliver = async (envelope) =>
    (await ask({ is: "deliver", envelopes: [{ service: "B", via: ["far"], ...envelope }] }))[0];
  const header = { sender: "initiator", fromService: "A", contract: "DEFAULT" };
  const window = (id, first, parcels, more) =>
    deliver({ id, parcels, dialog: { ...header, first, opens: first === 1, ...more } });
  const outcome = ({ count, error }) => [count, error?.code];
  const stored = async (count) => {
    await site.messages({ port: "B", state: "done" }, count);
    await site.messages({ port: "B" }, count);
    return site.seenAtRest("B.got", count);
  };

  it("acknowledges repeats again and stores them once, even when they come together or late", async () => {
    const [id, parcels] = [randomUUID(), [1, 2, 3, 4].map((n) => parcel(n))];
    const together = await Promise.all([2, 2, 3].map((length) => window(id, 1, parcels.slice(0, length))));
    assert.deepEqual(
      together.map(({ count }) => count),
      [2, 2, 3],
    );
    for (const _ of [1, 2])
      assert.deepEqual(outcome(await window(id, 4, parcels.slice(3), { ending: {} })), [1, undefined]);
    assert.deepEqual(await window(id, 1, parcels.slice(0, 1)), { is: "stored", instance: "site", count: 1 });
    assert.deepEqual(d.story(await stored(5)), [1, 2, 3, 4, "EndDialog"]);
  });

  it("knows the repeats of its last window when their history has been pruned", async () => {
    const [id, parcels] = [randomUUID(), [1, 2, 3, 4].map((n) => parcel(n))];
    await site.change({ retention: 0 });
    peer = await until(async () => {
      const next = await links.dial(site.address);
      return next !== peer && next;
    });
    await until(async () => (await window(id, 1, parcels.slice(0, 3))).count === 3);
    await site.messages({}, 0);
    assert.deepEqual(outcome(await window(id, 1, parcels.slice(0, 1))), [1, undefined]);
    assert.deepEqual(outcome(await window(id, 2, parcels.slice(1))), [3, undefined]);
    assert.deepEqual(payloads(await site.seenAtRest("B.got", 4)), [1, 2, 3, 4]);
  });

  it("answers an error for a known number with another message, a gap, and an unknown dialog", async () => {
    const [id, first] = [randomUUID(), parcel(1)];
    await window(id, 1, [first, parcel(2)]);
    assert.deepEqual(outcome(await window(id, 1, [first, parcel("other"), parcel(3)])), [1, -1]);
    assert.deepEqual(outcome(await window(id, 4, [parcel(4)])), [0, -1]);
    assert.deepEqual(outcome(await window(randomUUID(), 2, [parcel(2)])), [0, -8462]);
    assert.deepEqual(payloads(await stored(2)), [1, 2]);
  });

  it("stores a send port's messages once, however its windows are cut", async () => {
    const [id, parcels] = [randomUUID(), [0, 1, 2, 3, 4].map((n) => parcel(n))];
    for (const [from, to] of [
      [0, 3],
      [0, 1],
      [1, 4],
      [4, 5],
      [0, 3],
    ]) {
      assert.equal((await deliver({ id, parcels: parcels.slice(from, to) })).count, to - from);
    }
    assert.deepEqual(payloads(await stored(5)), [0, 1, 2, 3, 4]);
  });

  it("stores no part of a batch again when its request comes late", async () => {
    const [id, parcels] = [randomUUID(), [0, 1, 2, 3, 4, 5, 6].map((n) => parcel(n))];
    for (const [from, to] of [
      [0, 2],
      [2, 5],
      [5, 6],
      [0, 4],
      [6, 7],
    ]) {
      assert.equal((await deliver({ id, batch: true, parcels: parcels.slice(from, to) })).count, to - from);
    }
    assert.deepEqual(payloads(await site.seenAtRest("B.got", 4)), [[0, 1], [2, 3, 4], [5], [6]]);
  });

  it("does not take a message with the id of a later one as a property for a batch that holds that one", async () => {
    const [id, [first, second, later]] = [randomUUID(), ["first", "second", "later"].map((payload) => parcel(payload))];
    const batch = (...parcels) => deliver({ id, batch: true, parcels });
    second.properties.Next = incomingIdOf(later.id, "B");
    await batch(first);
    await batch(second);
    assert.equal((await batch(first, later)).count, 2);
    assert.deepEqual(payloads(await stored(3)), [["first"], ["second"], ["later"]]);
  });

  it("leaves with its sender a request that names one message twice", async () => {
    const twice = parcel(0);
    const { is, why } = await deliver({ id: randomUUID(), parcels: [twice, twice] });
    assert.deepEqual([is, /id is taken/.test(why)], ["kept", true]);
    await site.messagesAtRest({ port: "B" }, 0);
  });

  it("refuses a body that is too large or unreadable, and a type that the contract lacks", async () => {
    const bad = [parcel("x".repeat(200_000)), parcel(1, { body: Buffer.from([0xdc]) }), parcel(1, { type: "Other" })];
    const answers = await Promise.all(bad.map((each) => window(randomUUID(), 1, [each])));
    assert.deepEqual(answers.map(outcome), [
      [0, -2],
      [0, -9615],
      [0, -8408],
    ]);
    await site.atRest();
    assert.deepEqual(await d.openDialogs(site), []);
  });

  it("takes no engine data that the protocol does not name", async () => {
    const extra = {
      dialog: { system: "Error" },
      unauthenticated: true,
      cause: { code: 1 },
      properties: { Party: "boss", n: 1 },
    };
    await deliver({ id: randomUUID(), parcels: [parcel(1, extra)] });
    const [{ esb }] = await stored(1);
    assert.deepEqual([esb.dialog, esb.failure, esb.party], [undefined, undefined, undefined]);
    assert.deepEqual(esb.properties, { n: 1, ReceivePortName: "B", MessageType: "DEFAULT" });
  });

  it("fails a request of the wrong shape, and keeps a message whose answer has one", async () => {
    await assert.rejects(peer.request(Buffer.from("not a request")), /could not answer/);
    await assert.rejects(window("no id", 1, [parcel(1)]), /could not answer/);
    await assert.rejects(window(randomUUID(), 1, [parcel(1, { hops: "many" })]), /could not answer/);
    await site.logged(/far sent a request that breaks the protocol/);

    await window(randomUUID(), 1, [parcel(1)]);
    await d.say(site, (await stored(1))[0].esb.dialog, "reply");
    assert.match((await site.messages({ state: "retrying" }))[0].failure.description, /broke the protocol/);
  });
});
