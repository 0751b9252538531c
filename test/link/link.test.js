const assert = require("node:assert/strict");
const { randomBytes } = require("node:crypto");
const { setTimeout: sleep } = require("node:timers/promises");
const { atRest } = require("../support/rest");
const { freePort } = require("../support/scratch");
const { until } = require("../support/wait");
const { useBrokers, addressOf } = require("./brokers");

const HELLO = Buffer.from("hello");
const never = () => new Promise(() => {});

describe("the link between brokers", () => {
  const { broker, listener, proxyTo } = useBrokers();

  /** A site that dials an office through a proxy. `peers` are the two directions of that one connection. */
  async function pair(options, officeOptions) {
    const [site, office] = await Promise.all([
      broker("site é", options),
      listener("office", { ...options, ...officeOptions }),
    ]);
    const proxy = await proxyTo(office.port);
    const peers = [await site.dial(proxy.address), office.peers("site é")[0]];
    return { site, office, proxy, peers };
  }

  it("carries requests both ways over the one connection, and says who asks", async () => {
    const handle = async (request, from) => Buffer.from(`${request} from ${from.instanceId}`);
    const { site, office, proxy, peers } = await pair({ handle });
    assert.equal(String(await peers[0].request(HELLO)), "hello from site é");
    assert.equal(String(await peers[1].request(HELLO)), "hello from office");
    assert.equal(await site.dial(proxy.address.slice(0, -1)), site.peers("office")[0]);
    assert.deepEqual([site.connected, office.connected], [[peers[0]], [peers[1]]]);
    assert.equal(proxy.accepted(), 1);
    assert.deepEqual([...site.logs, ...office.logs], []);
  });

  it("lets the listener ask as soon as it is told of a connection", async () => {
    let asked;
    await pair({}, { connected: (peer) => (asked = peer.request(HELLO)) });
    assert.deepEqual(await asked, HELLO);
  });

  it("has thousands of requests in flight each way, and gives each its own answer", async () => {
    const count = 2000;
    const held = [];
    const handle = (request) =>
      new Promise((resolve) => {
        if (held.push(() => resolve(request)) === 2 * count) for (const release of held.reverse()) release();
      });
    const { peers } = await pair({ handle });
    const requests = Array.from({ length: count }, (_, size) => randomBytes(size));
    const answers = await Promise.all(peers.map((peer) => Promise.all(requests.map((bytes) => peer.request(bytes)))));
    assert.deepEqual(answers, [requests, requests]);
  });

  it("carries large frames in both directions at once", async () => {
    const [site, office] = await Promise.all([broker("site"), listener("office")]);
    const peers = [await site.dial(office.address), office.peers("site")[0]];
    const large = randomBytes(40 * 1024 * 1024);
    for (const answer of await Promise.all(peers.map((peer) => peer.request(large)))) assert.ok(answer.equals(large));
  });

  it("fails only the request whose handler throws, without its text", async () => {
    const handle = async (request) => (request.length === 0 ? assert.fail("secret content") : request);
    for (const peer of (await pair({ handle })).peers) {
      await assert.rejects(peer.request(Buffer.alloc(0)), {
        message: `Broker ${peer.instanceId} could not answer the request.`,
      });
      assert.deepEqual(await peer.request(HELLO), HELLO);
    }
  });

  it("gives up aborted requests and keeps the connection", async () => {
    const { peers } = await pair({ handle: async (request) => (request.length === 0 ? never() : request) });
    for (const peer of peers) {
      const stops = Array.from({ length: 1500 }, () => new AbortController());
      const requests = stops.map(({ signal }) => assert.rejects(peer.request(Buffer.alloc(0), signal), /given up/));
      for (const stop of stops) stop.abort();
      await Promise.all(requests);
      await assert.rejects(peer.request(HELLO, stops[0].signal));
      assert.deepEqual(await peer.request(HELLO), HELLO);
    }
  });

  it("rejects a request or answer that the far side would refuse, and keeps the connection", async () => {
    const { peers } = await pair({}, { maxFrameBytes: 100, handle: async (request) => request });
    await assert.rejects(peers[0].request(Buffer.alloc(101)), /101 bytes is over the limit of 100 at broker office/);
    await assert.rejects(peers[1].request(Buffer.alloc(101)), /could not answer/);
    assert.equal((await peers[0].request(Buffer.alloc(100))).length, 100);
  });

  it("rejects requests in flight when it is cut, and reconnects unasked", async () => {
    const { office, proxy, peers } = await pair({
      handle: async (request) => (request.length === 0 ? never() : request),
    });
    const lost = peers.map((peer) => assert.rejects(peer.request(Buffer.alloc(0)), /The link to broker .* ended/));
    proxy.cut();
    await Promise.all(lost);
    await assert.rejects(peers[0].request(HELLO), /ended/);
    await until(() => office.connected.length === 2);
    assert.deepEqual(await office.peers("site é")[0].request(HELLO), HELLO);
  });

  it("never hands over part of a request, wherever the cut falls", async () => {
    const large = randomBytes(300_000);
    const sizes = new Set();
    const handle = async (request) => (sizes.add(request.length), request);
    const { site, office, proxy } = await pair({ beatMs: 50, handle });
    for (let round = 1; round <= 15; round++) {
      const peers = await until(
        () =>
          site.peers("office")[0] && office.peers("site é")[0] && [site.peers("office")[0], office.peers("site é")[0]],
      );
      const requests = peers.flatMap((peer) => Array.from({ length: 20 }, () => peer.request(large)));
      const outcomes = Promise.allSettled(requests);
      await Promise.allSettled([requests[round]]);
      proxy.cut();
      for (const { value } of await outcomes) assert.ok(value === undefined || value.equals(large));
    }
    assert.deepEqual([...sizes], [large.length]);
  });

  it("notices a stall on both sides, and recovers after it", async () => {
    const { site, office, proxy, peers } = await pair({ beatMs: 100 });
    proxy.stall();
    await Promise.all(peers.map((peer) => assert.rejects(peer.request(HELLO), /stopped answering/)));
    assert.equal(office.peers("site é")[0], undefined);
    await assert.rejects(site.dial(proxy.address), /is down: it stopped answering/);
    proxy.resume();
    assert.deepEqual(await until(async () => (await site.dial(proxy.address)).request(HELLO)), HELLO);
  });

  it("stays up on a link so slow that one request takes many times the stall limit", async () => {
    const { proxy, peers } = await pair({ beatMs: 40, handle: async () => HELLO });
    proxy.delay(20);
    proxy.throttle(20_000);
    for (const peer of peers) assert.deepEqual(await peer.request(Buffer.alloc(30_000)), HELLO);
    assert.equal(proxy.accepted(), 1);
  });

  it("rejects while the far broker is away, says so once, and connects when it comes", async () => {
    const port = await freePort();
    const site = await broker("site", { beatMs: 100 });
    await assert.rejects(site.dial(addressOf(port)), /ECONNREFUSED/);
    const office = await listener("office", {}, port);
    await until(() => office.peers("site")[0]);
    await atRest([], { watch: () => site.logs });
    assert.equal(site.logs.length, 1);
  });

  it("stops reconnecting after hanging up, and dials nothing once closed", async () => {
    const beatMs = 100;
    const { site, office, proxy } = await pair({ beatMs });
    site.hangUp(proxy.address);
    await until(() => !office.peers("site é")[0] && !site.peers("office")[0]);
    // A dialer waits at most four heartbeats, by a timer in this process, so that timer would ring before this one.
    await sleep(5 * beatMs);
    await atRest([], { watch: proxy.accepted });
    await site.close();
    await assert.rejects(site.dial(proxy.address), /closed/);
    assert.deepEqual([proxy.accepted(), site.logs, office.logs], [1, [], []]);
  });

  it("names the wrong setting", async () => {
    const office = await listener("office");
    await assert.rejects(listener("second", {}, office.port), { setting: "port", message: /already in use/ });
    await assert.rejects(listener("open", { secret: "" }), { setting: "secret" });
    for (const address of ["office:4022", "http://127.0.0.1/", "tcp://", "tcp://127.0.0.1:99999/"]) {
      await assert.rejects(office.dial(address), { setting: "address" });
    }
  });
});
