// The installed package in a new user folder that holds nothing but a store of release 0.1.0 and its flow.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { optionsFor } = require("../fixtures/stores/site.js");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { needSamples } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { copyReleasedSqlite } = require("../support/released-stores.js");
const { freePort, scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");

const CBC = "urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2";

/** Routes UBL orders by their currency to /SEK and /EUR at `url`. */
function ublFlow(url) {
  const currencies = ["EUR", "SEK"];
  const promote = [{ name: "Currency", kind: "xpath", expression: "/*/cbc:DocumentCurrencyCode" }];
  const routes = currencies.map((currency) => f.route(currency, ["Currency", "==", currency]));
  return [
    ...f.httpPort("ubl", { format: "xml", promote, namespaces: [{ prefix: "cbc", uri: CBC }] }, "currency"),
    f.routeTable("currency", { routes }, ...currencies),
    ...currencies.map((currency) => f.sendPort(currency, { transport: "http", url: `${url}/${currency}` })),
  ].map((node, at) => ({ ...node, z: "tab", x: 600, y: 40 * at + 40 }));
}

/** `installed()` gives the options of a NodeRed whose user folder has the package. That install is shared. */
function describeUpgrade(installed) {
  describe("on a store of release 0.1.0", () => {
    let red, destination, supplier;
    after(() => Promise.all([red?.stop(), destination?.close(), supplier?.close()]));

    it("drains the backlog, and routes and delivers a UBL order, through a kill and an outage", async function () {
      const order = fs.readFileSync(path.join(needSamples(this), "ubl/UBL-Order-2.1-Example.xml"));
      const userDir = scratchFolder();
      for (const name of ["package.json", "node_modules"]) {
        fs.symlinkSync(path.join(installed().userDir, name), path.join(userDir, name));
      }
      copyReleasedSqlite(userDir);

      const received = (pattern) =>
        destination.requests.map(({ text }) => JSON.parse(text).id).filter((id) => pattern.test(id));
      // The first request for the third entry gets no answer, so that the kill comes in the middle of the backlog.
      destination = await startHttpServer(({ text }) =>
        text.includes("entry-3") && received(/entry-3/).length === 1 ? undefined : 200,
      );
      const port = await freePort();
      const { flows, env } = optionsFor(destination);
      red = await NodeRed.start({
        ...installed(),
        userDir,
        env,
        flows: [...flows, ...ublFlow(`http://127.0.0.1:${port}`)],
      });

      assert.equal((await red.post("/ubl", order, { "content-type": "application/xml" })).status, 202);
      await red.messages({ port: "SEK", state: "retrying" });
      // The store's flow retries after a century, and has two paused ports.
      for (const name of ["archive", "Stock"]) await red.api(`ports/${name}/start`, {});
      for (const name of ["billing", "ledger"])
        await red.api("messages/resume", { where: { port: name, state: "retrying" } });
      await until(() => received(/entry-3/).length === 1);
      await red.messages({ state: "queued,active,retrying" }, 4);

      await red.kill();
      await red.start();
      supplier = await startHttpServer(undefined, { port });
      await until(() => supplier.requests.length > 0, "the order, at its next retry", 60_000);
      await red.messagesAtRest({ state: "queued,active,retrying" }, 0);

      assert.deepEqual(
        supplier.requests.map(({ url, body }) => [url, body]),
        [["/SEK", order]],
      );
      assert.deepEqual(
        received(/^entry/),
        [1, 2, 3, 3, 4, 5].map((n) => `entry-${n}`),
      );
      assert.deepEqual(received(/^(?!entry)/).toSorted(), ["in-flight", "paused", "postponed", "second-word"]);
      await red.messages({ q: "exhausted", state: "suspended" });
    });
  });
}

module.exports = { describeUpgrade };
