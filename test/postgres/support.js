const { addressOf } = require("../../dist/store/postgres/address.js");
const { postgresDriver } = require("../../dist/store/postgres/driver.js");
const { Handle } = require("../store/operations.js");
const { NodeRed } = require("../support/node-red.js");
const { newDatabase, startPostgres } = require("../support/postgres.js");
const { startProxy } = require("../support/proxy.js");

/** A suite with a database on the run's server. What `define` starts through its argument is ended after each test. */
const describeOnPostgres = (title, define) => describeOn(newDatabase, title, define);

/** The same with a server of its own, for a suite that stops it, gives it `settings`, or looks at all of it. */
const describeOnOwnServer = (title, define, settings) =>
  describeOn((hook) => startPostgres(hook, settings), title, define);

function describeOn(start, title, define) {
  describe(title, () => {
    const endings = [];
    const on = {
      /** Set for each test: the server, and the address of an empty store. */
      postgres: undefined,
      url: undefined,
      atEnd: (ending) => endings.unshift(ending),

      /** A driver, with what it has heard from others in `changes` and `signals`. */
      instance({ url = on.url, password, ...options } = {}) {
        const heard = { changes: [], signals: [] };
        const listener = {
          changed: (queues = ["all"]) => heard.changes.push(...queues),
          signal: (topic, data) => heard.signals.push({ topic, data }),
        };
        const driver = postgresDriver(addressOf(url, password), listener, options);
        on.atEnd(() => driver.close());
        return Object.assign(new Handle(driver), heard);
      },

      /** Another empty store, as the suites that every driver shares ask for it. They close what they open. */
      newStore() {
        const address = addressOf(on.postgres.newStoreUrl());
        return { open: () => postgresDriver(address, { changed() {}, signal() {} }) };
      },

      /** A proxy to the server, whose `url` leads to the test's store. */
      async proxy() {
        const proxy = await startProxy(on.postgres.port);
        endings.push(() => proxy.close());
        return { ...proxy, url: on.url.replace(`:${on.postgres.port}/`, `:${proxy.port}/`) };
      },

      async nodeRed(flows, options) {
        const red = new NodeRed({ flows, ...options });
        on.atEnd(() => red.kill());
        return red.start();
      },

      query: (sql) => on.postgres.query(sql, on.url),
    };

    before(async function () {
      on.postgres = await start(this);
    });
    beforeEach(() => (on.url = on.postgres.newStoreUrl()));
    afterEach(async () => {
      for (const ending of endings.splice(0)) await ending();
    });
    after(() => on.postgres?.stop());
    define(on);
  });
}

module.exports = { describeOnOwnServer, describeOnPostgres };
