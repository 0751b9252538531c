const assert = require("node:assert/strict");
const Database = require("better-sqlite3");
const { optionsFor } = require("../fixtures/stores/site.js");
const { startHttpServer } = require("../support/http-server.js");
const { NodeRed } = require("../support/node-red.js");
const { newDatabase } = require("../support/postgres.js");
const { copyReleasedSqlite, releasedContents, restoreReleasedPostgres } = require("../support/released-stores.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { afterPruning } = require("./support.js");

const YEAR = 365 * 86_400_000;

/** As release 0.1.0 left it if the clock was a year ahead for one message: all later ones arrive no earlier. */
const datedAhead = (id) => `
  UPDATE messages SET created_at = ${Date.now() + YEAR} WHERE position >= (SELECT position FROM messages WHERE id = '${id}');
  UPDATE messages SET changed_at = created_at, due = created_at + 1000 WHERE id = '${id}'`;

for (const kind of ["sqlite", "postgres"]) {
  describe(`A store of 0.1.0 with a message dated a year ahead (${kind === "sqlite" ? "SQLite" : "PostgreSQL"})`, () => {
    let postgres, destination, red;
    after(async () => {
      await red?.stop();
      await destination?.close();
      await postgres?.stop();
    });

    it("gives right dates and waits, and loses no history and no key", async function () {
      const released = releasedContents(kind).messages;
      const sql = datedAhead(released.find(({ port }) => port === "billing").id);
      const userDir = scratchFolder();
      let connection;
      if (kind === "sqlite") new Database(copyReleasedSqlite(userDir)).exec(sql).close();
      else {
        postgres = await newDatabase(this);
        connection = await restoreReleasedPostgres(postgres);
        await postgres.query(`${sql}; SELECT setval('last_arrival', max(created_at)::bigint) FROM messages`);
      }
      destination = await startHttpServer();
      const { flows, env } = optionsFor(destination, connection);
      const batching = flows.map((node) => (node.name === "mail" ? { ...node, batchSize: 10, batchWait: 0.2 } : node));
      red = await NodeRed.start({ flows: batching, env, userDir });
      const received = (id) => destination.requests.filter(({ text }) => text.includes(id)).length;

      await red.post("/orders", { id: "delivered", to: "mail" });
      await red.post("/orders", { id: "part-batch", to: "mail" });
      await until(() => received("part-batch") && received("postponed"), "the part batch and the retry");
      await afterPruning(red);
      assert.equal(received("delivered"), 0);
      const { messages } = await red.api("messages?limit=1000");
      const dates = new Map(messages.map(({ id, createdAt }) => [id, Date.parse(createdAt)]));
      for (const { id } of released) assert.ok(dates.get(id) <= Date.now(), id);
      assert.equal(dates.get(released[0].id), Date.parse(released[0].createdAt));
      assert.ok(Math.abs(Date.now() - Date.parse(messages[0].createdAt)) < 60_000, messages[0].createdAt);
    });
  });
}
