const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { copyReleasedSqlite } = require("../support/released-stores.js");
const { describeFlows, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");

const MIB = 2 ** 20;

describeFlows(
  "Pruned messages",
  (red, serve) => {
    let path;
    const files = () => [path, `${path}-wal`].map((name) => red.path(name)).filter((file) => fs.existsSync(file));
    const holds = (text) => files().some((file) => fs.readFileSync(file).includes(text));
    const bytesOnDisk = () => files().reduce((sum, file) => sum + fs.statSync(file).size, 0);

    /** Each message fails once, with an error page that quotes it, and is then delivered. */
    async function deliverBacklog(storeFile) {
      path = storeFile;
      const seen = new Set();
      const server = await serve(({ text }) => {
        const { id } = JSON.parse(text);
        return seen.has(id) ? 200 : seen.add(id) && { status: 500, body: `No room for ${id}` };
      });
      const flows = [
        f.broker({ path, retention: 0 }),
        f.receivePort("in", { promote: [{ name: "Id", kind: "msg", expression: "payload.id" }] }, "out"),
        f.sendPort("out", { transport: "http", url: server.url, retryRule: "quick" }),
      ];
      await red.reset(flows);
      await red.api("ports/out/pause", {});
      red.send(
        "in",
        ...upTo(40).map((n) => ({ payload: { id: `secret-${n}`, text: "secret ".repeat(n % 2 ? 100_000 : 1) } })),
      );
      await red.messages({ port: "out", state: "queued" }, 40);
      assert.ok(holds("secret") && bytesOnDisk() > 10 * MIB);
      await red.api("ports/out/start", {});
      await until(() => server.requests.length === 80);
      await red.messagesAtRest({ port: "out" }, 0);
    }

    it("leave the file and its log while the broker runs, and their space is given back", async () => {
      await deliverBacklog("new.sqlite");
      await until(() => !holds("secret"), "the content to go");
      await until(() => bytesOnDisk() < 2 * MIB, "the file to shrink");
    });

    it("leave a store of release 0.1.0 too, which keeps the rest", async () => {
      copyReleasedSqlite(red.userDir);
      await deliverBacklog("esb.sqlite");
      await until(() => !holds("secret"), "the content to go");
      await until(() => bytesOnDisk() < 2 * MIB, "the file to shrink");
      await red.messagesAtRest({ port: "ledger" }, 5);
    });
  },
  ["SQLite"],
);
