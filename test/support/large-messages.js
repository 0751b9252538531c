// Backlogs of large messages in a Node-RED with a small heap, and a destination that keeps none of their bytes.
const http = require("node:http");
const f = require("./flows.js");
const { until } = require("./wait.js");

const MIB = 2 ** 20;
const heapOf = (mebibytes) => ({ NODE_OPTIONS: `--max-old-space-size=${mebibytes}` });

/**
 * Records each whole request as `{port, bytes}`, and answers it once `ready(request)` has resolved. Its own `bytes`
 * counts those of unfinished requests too.
 */
async function startCountingServer(ready = () => {}) {
  const counted = { received: [], open: new Set(), bytes: 0 };
  const server = http.createServer((req, res) => {
    const request = { port: req.url.slice(1), bytes: 0 };
    req.on("data", ({ length }) => {
      request.bytes += length;
      counted.bytes += length;
    });
    req.on("end", async () => {
      counted.received.push(request);
      counted.open.add(request);
      await ready(request);
      counted.open.delete(request);
      res.end();
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(counted, {
    /** A send port to this server, behind the function node "<name>.make", which makes `payload` of `msg.size`. */
    port: (name, settings, payload = "'x'.repeat(msg.size)") => [
      f.func(`${name}.make`, `return { payload: ${payload} };`, name),
      f.sendPort(name, { transport: "http", url: `${url}/${name}`, timeout: 600, ...settings }),
    ],
    sizesAt: (name) => counted.received.filter(({ port }) => port === name).map(({ bytes }) => bytes),
    close() {
      server.close();
      server.closeAllConnections();
    },
  });
}

/** Stores one message of each size at each port, one at a time, and leaves the ports paused. */
async function fill(red, names, sizes) {
  for (const name of names) {
    await until(() => red.api(`ports/${name}/pause`, {}));
    for (const [index, size] of sizes.entries()) {
      red.send(`${name}.make`, { size });
      await until(async () => (await red.counts(name)).queued > index, `a message to be stored at ${name}`);
    }
  }
}

const startAll = (red, names) => Promise.all(names.map((name) => red.api(`ports/${name}/start`, {})));

module.exports = { MIB, heapOf, startCountingServer, fill, startAll };
