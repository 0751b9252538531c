const { defaults } = require("./flows.js");
const { startHttpServer } = require("./http-server.js");
const { needNodeRed5 } = require("./node-red-5.js");
const { NodeRed } = require("./node-red.js");
const { newDatabase } = require("./postgres.js");

/** Each gives the options of a Node-RED, and what to do when the suite ends. */
const PLATFORMS = {
  SQLite: async () => ({}),
  "Node-RED 5": async (test) => ({ options: await needNodeRed5(test) }),
  async PostgreSQL(test) {
    const postgres = await newDatabase(test);
    const before = defaults.store;
    defaults.store = () => ({ store: "postgres", connection: postgres.newStoreUrl() });
    return { end: () => postgres.stop().finally(() => (defaults.store = before)) };
  },
};

/**
 * A suite of tests that share one real Node-RED, once for each platform. `define` gets that Node-RED, and `serve`, which
 * starts an HTTP server that lasts for the test. A suite that depends on Node-RED's hooks or other internals names
 * "Node-RED 5" among its platforms, which uses SQLite. `options` are those of `NodeRed`.
 */
function describeFlows(title, define, platforms = ["SQLite", "PostgreSQL"], options = {}) {
  for (const platform of platforms) {
    describe(`${title} (${platform})`, () => {
      const red = new NodeRed(options);
      const servers = [];
      let end;
      before(async function () {
        const prepared = await PLATFORMS[platform](this);
        end = prepared.end;
        if (prepared.options) Object.assign(red, new NodeRed({ ...options, ...prepared.options }));
      });
      beforeEach(() => red.alive || red.start());
      afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));
      after(() => red.stop().finally(end));
      define(red, async (...args) => servers[servers.push(await startHttpServer(...args)) - 1]);
    });
  }
}

const payloads = (messages) => messages.map(({ payload }) => payload);
const numbered = (count, more) => Array.from({ length: count }, (_, n) => ({ payload: n, ...more?.(n) }));
const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

module.exports = { describeFlows, payloads, numbered, upTo, sorted };
