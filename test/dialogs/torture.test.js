const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { startProxy } = require("../support/proxy.js");
const { atRest } = require("../support/rest.js");
const { payloads, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const d = require("./support.js");

const { act, begin, on } = d;

describe("Dialogs under torture @full", () => {
  const [plant, gateway, office] = d.useSites("plant", "gateway", "office");
  let proxy;
  afterEach(() => proxy.close());

  const restart = async (site) => {
    await site.kill();
    await site.start();
  };

  it("gets 10,000 messages on 100 dialogs through a forwarder, cuts, stalls and crashes", async function () {
    this.timeout(600_000);
    // A run may be repeated after a crash, but what it hands on is stored once: the paused port is the witness.
    await office.open(
      {},
      d.servicePort("B", {}, "witness"),
      f.sink("witness", { ordered: true, orderKey: "payload.dialog", concurrency: 100 }),
    );
    await office.api("ports/witness/pause", {});
    await gateway.open({ forwarding: true }, d.table("incoming", [{ service: "B", address: office.address }]));
    proxy = await startProxy(gateway.linkPort);
    const routes = [{ service: "B", address: `tcp://127.0.0.1:${proxy.port}/` }];
    await plant.open({ listen: false }, d.controls(), d.table("outgoing", routes), d.service("A"));
    const refs = await Promise.all(upTo(100).map(() => begin(plant)));

    const arrived = async () => (await office.counts("witness")).queued;
    const troubles = [
      () => proxy.delay(20),
      () => proxy.cut(),
      () => restart(gateway),
      async () => {
        const connections = proxy.accepted();
        proxy.stall();
        await until(() => proxy.accepted() > connections, "the link to be given up");
        proxy.resume();
      },
      () => restart(office),
      () => proxy.cut(),
      () => restart(plant),
      () => proxy.throttle(500_000),
      () => proxy.cut(),
      () => proxy.throttle(),
    ];
    for (const [round, trouble] of troubles.entries()) {
      await plant.api("ports/transmission/pause", {});
      const messages = upTo(10).flatMap((n) => refs.map((ref, dialog) => on(ref, { dialog, n: round * 10 + n })));
      await act(plant, "send", ...messages);
      const before = (await office.counts("B")).done;
      await plant.api("ports/transmission/start", {});
      // The trouble comes while windows and their acknowledgements are on the way.
      await until(async () => (await office.counts("B")).done > before, "messages to move", 120_000);
      await trouble();
    }
    assert.equal(plant.probes.caught, undefined);
    await act(plant, "end", ...refs.map((ref) => on(ref)));
    for (const site of [plant, office])
      await until(async () => (await d.openDialogs(site)).length === 0, "the ends", 120_000);
    await atRest([plant, gateway, office]);
    assert.equal(await arrived(), 10_000);

    await office.api("ports/witness/start", {});
    await until(async () => (await office.counts("witness")).done === 10_000, "the witness", 120_000);
    const byDialog = refs.map(() => []);
    for (const { dialog, n } of payloads(await office.seenAtRest("witness.out", 10_000))) byDialog[dialog].push(n);
    assert.deepEqual(
      byDialog,
      refs.map(() => upTo(100)),
    );
    assert.deepEqual((await gateway.api("messages")).messages, []);
  });
});
