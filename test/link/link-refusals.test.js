const assert = require("node:assert/strict");
const { scryptSync } = require("node:crypto");
const { once } = require("node:events");
const http2 = require("node:http2");
const net = require("node:net");
const { Duplex } = require("node:stream");
const tls = require("node:tls");
const { atRest } = require("../support/rest");
const { until } = require("../support/wait");
const { useBrokers, addressOf, SECRET } = require("./brokers");
const { makeCertificate } = require("../support/certificate.js");

const GREETING = { "esb-version": "1", "esb-instance": "other", "esb-max-frame": "1000" };
const ciphers = "TLS_AES_128_GCM_SHA256";
const ignore = () => {};
const closed = (emitter) => new Promise((resolve) => emitter.on("error", ignore).on("close", resolve));

// The other side is written here from docs/protocol.md, so these tests also hold the wire format still.
describe("what the link between brokers refuses", () => {
  const { broker, listener, proxyTo, closeLater } = useBrokers();
  let psk;
  before(() => (psk = scryptSync(SECRET, "node-red-esb link", 32, { N: 32768, r: 8, p: 3, maxmem: 2 ** 26 })));

  async function secured(port) {
    const socket = tls.connect({
      host: "127.0.0.1",
      port,
      ciphers,
      pskCallback: () => ({ identity: "node-red-esb", psk }),
    });
    await once(socket, "secureConnect");
    return socket;
  }

  async function client(port) {
    const socket = await secured(port);
    // HTTP/2 is kept off the socket itself, so that only the broker can close it.
    const stream = new Duplex({ read: ignore, write: (bytes, _encoding, done) => socket.write(bytes, () => done()) });
    socket.on("data", (bytes) => stream.push(bytes));
    const session = http2.connect("https://broker", { createConnection: () => stream }).on("error", ignore);
    const post = (path, headers) =>
      session
        .request({ ":method": "POST", ":path": path, ...headers })
        .on("error", ignore)
        .resume();
    return { post, ended: closed(socket) };
  }

  async function serve(server) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    closeLater(server);
    return addressOf(server.address().port);
  }

  async function assertOneLine(end, pattern) {
    await until(() => end.logs.length > 0);
    await atRest([], { watch: () => [end.logs, end.requests.length] });
    assert.equal(end.logs.length, 1, end.logs.join("\n"));
    assert.match(end.logs[0], pattern);
    assert.deepEqual(end.requests, []);
  }

  it("closes on a wrong secret, with one line on each side however often it is tried", async () => {
    const [office, site] = await Promise.all([listener("office"), broker("site", { secret: "wrong", beatMs: 100 })]);
    const proxy = await proxyTo(office.port);
    await assert.rejects(site.dial(proxy.address), /did not prove the shared secret/);
    await until(() => proxy.accepted() >= 5);
    await assertOneLine(office, /from 127\.0\.0\.1: it did not prove the shared secret/);
    await assertOneLine(site, /did not prove the shared secret/);
    assert.deepEqual([office.connected, site.connected], [[], []]);
  });

  it("closes on a stranger's bytes, and goes on serving", async () => {
    const office = await listener("office");
    for (const bytes of ["GET / HTTP/1.1\r\n\r\n", "\0".repeat(5000)]) {
      const socket = net.connect(office.port, "127.0.0.1").resume();
      socket.write(bytes);
      await closed(socket);
    }
    await assertOneLine(office, /did not prove the shared secret/);
    assert.equal((await (await broker("site")).dial(office.address)).instanceId, "office");
  });

  it("closes on a silent stranger", async () => {
    const office = await listener("office", { beatMs: 20 });
    await closed(net.connect(office.port, "127.0.0.1").resume());
    await assertOneLine(office, /did not answer in time/);
  });

  it("closes on a TLS client without the key", async () => {
    const office = await listener("office");
    await closed(tls.connect({ host: "127.0.0.1", port: office.port, rejectUnauthorized: false }));
    await assertOneLine(office, /did not prove the shared secret/);
  });

  it("says nothing to a server that has a certificate but not the key @full", async function () {
    const heard = [];
    const server = tls.createServer({ ...makeCertificate(this), ciphers }, (socket) => {
      socket.on("error", ignore).on("data", (bytes) => heard.push(bytes));
    });
    const site = await broker("site");
    await assert.rejects(site.dial(await serve(server)), /did not prove the shared secret/);
    await site.close();
    await new Promise((resolve) => server.close(resolve));
    assert.deepEqual([heard, site.connected], [[], []]);
  });

  it("agrees on a fresh key for each connection", async () => {
    const socket = await secured((await listener("office")).port);
    assert.equal(socket.getProtocol(), "TLSv1.3");
    assert.ok(socket.getEphemeralKeyInfo().type);
    socket.destroy();
  });

  it("closes on a caller of another version, after telling it its own", async () => {
    const office = await listener("office", { beatMs: 200 });
    const { post, ended } = await client(office.port);
    const [headers] = await once(post("/hello", { ...GREETING, "esb-version": "2" }), "response");
    assert.deepEqual([headers[":status"], headers["esb-version"]], [400, "1"]);
    await ended;
    await assertOneLine(office, /protocol version 2, and this broker 1/);
  });

  it("hangs up on a listener of another version", async () => {
    const server = tls.createServer({ ciphers, pskCallback: () => psk }, (socket) => {
      const session = http2.performServerHandshake(socket).on("error", ignore);
      session.on("stream", (stream) => stream.on("error", ignore).respond({ ...GREETING, "esb-version": "2" }));
    });
    const site = await broker("site");
    await assert.rejects(site.dial(await serve(server)), /protocol version 2/);
    await assertOneLine(site, /protocol version 2/);
  });

  for (const [what, headers, pattern] of [
    ["an oversized frame", { "content-length": 101 }, /over the limit of 100 bytes/],
    ["a frame without a length", {}, /without a length/],
    ["a frame longer than it says", { "content-length": 5 }, /broke the protocol/],
  ]) {
    it(`closes on ${what}`, async () => {
      const office = await listener("office", { maxFrameBytes: 100 });
      const { post, ended } = await client(office.port);
      await once(post("/hello", GREETING), "response");
      post("/request", headers).end(Buffer.alloc(101));
      await ended;
      await assertOneLine(office, pattern);
    });
  }

  it("closes on a request before the greeting", async () => {
    const office = await listener("office");
    const { post, ended } = await client(office.port);
    post("/request", { "content-length": 1 }).end("x");
    await ended;
    await assertOneLine(office, /broke the protocol/);
  });

  it("closes on a caller with the key that does not speak HTTP/2", async () => {
    const office = await listener("office");
    const socket = (await secured(office.port)).resume();
    socket.write("GET / HTTP/1.1\r\nHost: broker\r\n\r\n");
    await closed(socket);
    await assertOneLine(office, /broke the protocol/);
  });
});
