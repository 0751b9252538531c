const { openLinks } = require("../../dist/link");
const { startProxy } = require("../support/proxy");
const { freePort } = require("../support/scratch");

const SECRET = "correct horse battery staple";

/** Link ends and proxies that are closed after each test of the calling suite. */
function useBrokers() {
  const opened = [];
  afterEach(() => Promise.all(opened.splice(0).map((thing) => thing.close())));

  /** By default it echoes each request. */
  async function broker(instanceId, options) {
    const seen = { logs: [], connected: [], requests: [] };
    const links = await openLinks({
      secret: SECRET,
      instanceId,
      maxFrameBytes: 64 * 1024 * 1024,
      async handle(request) {
        seen.requests.push(request);
        return request;
      },
      connected: (peer) => seen.connected.push(peer),
      log: (text) => seen.logs.push(text),
      ...options,
    });
    opened.push(links);
    return { ...links, ...seen };
  }

  async function listener(instanceId, options, port) {
    port ??= await freePort();
    const links = await broker(instanceId, { listen: { host: "127.0.0.1", port }, ...options });
    return { ...links, port, address: addressOf(port) };
  }

  async function proxyTo(port) {
    const proxy = await startProxy(port);
    opened.push(proxy);
    return { ...proxy, address: addressOf(proxy.port) };
  }

  return { broker, listener, proxyTo, closeLater: (thing) => opened.push(thing) };
}

const addressOf = (port) => `tcp://127.0.0.1:${port}/`;

module.exports = { useBrokers, addressOf, SECRET };
