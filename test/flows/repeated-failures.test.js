const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const f = require("../support/flows.js");
const { describeFlows, numbered } = require("../support/suite.js");
const { until } = require("../support/wait.js");

const errorPage = () =>
  `<h1>Server error</h1>Request ${randomUUID()} at ${new Date().toISOString()}`.padEnd(1000, "<br>");

function define(red, serve) {
  const flow = (server, broker, port) => [
    f.broker({ retryRules: [{ name: "five", retries: 5, interval: 0.001 }], ...broker }),
    f.sendPort("out", { transport: "http", url: server.url, retryRule: "five", ...port }),
  ];

  it("keeps them once, with a count, although each error page has its own request id and time", async () => {
    const pages = [];
    const server = await serve(() => ({ status: 500, body: pages[pages.push(errorPage()) - 1] }));
    await red.reset(flow(server));
    red.send("out", { payload: 1 });
    const [{ id }] = await red.messages({ state: "suspended" });
    const { history } = await red.api(`messages/${id}`);
    assert.equal(server.requests.length, 6);
    assert.deepEqual(
      history.map(({ event, attempt, count, failure }) => [event, attempt, count, failure.detail]),
      [
        ["retrying", 5, 5, pages[4]],
        ["suspended", 6, undefined, pages[5]],
      ],
    );
    assert.ok(Date.parse(history[0].firstAt) < Date.parse(history[0].at));
    assert.equal((await red.api(`messages/${id}/history`)).history[0].count, 5);
  });

  it("counts them toward retentionSize", async () => {
    const seen = new Set();
    const server = await serve(({ text }) =>
      seen.has(text) ? 200 : seen.add(text) && { status: 500, body: errorPage() },
    );
    await red.reset(flow(server, { retentionSize: 0.01 }));
    red.send("out", ...numbered(20));
    await until(() => server.requests.length === 40);
    await red.messages({ state: "queued,active,retrying" }, 0);
    // Each has an error page of 1 KB, so no more than ten fit.
    await until(async () => (await red.counts("out")).done <= 10, "history to be pruned", 10_000);
    assert.ok((await red.counts("out")).done >= 4);
  });
}

describeFlows("Failures that repeat", define, ["SQLite", "PostgreSQL"]);
