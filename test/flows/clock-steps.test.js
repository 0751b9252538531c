const assert = require("node:assert/strict");
const fs = require("node:fs");
const Database = require("better-sqlite3");
const d = require("../dialogs/support.js");
const { fakeWallClock } = require("../support/faketime.js");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { NodeRed } = require("../support/node-red.js");
const { startPostgres } = require("../support/postgres.js");
const { until } = require("../support/wait.js");
const { QUICK_START, afterPruning } = require("./support.js");

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const YEAR = 365 * DAY;
const SAVED_CLOCK = "SELECT value FROM records WHERE space = 'clock' AND key = 'timeline'";

for (const platform of ["SQLite", "PostgreSQL"]) {
  describe(`A step of the wall clock (${platform}) @full`, () => {
    let clock, postgres, red, destination, answer, flow;

    before(async function () {
      clock = fakeWallClock(this);
      // As on one machine, the database's clock steps too.
      if (platform === "PostgreSQL") postgres = await clock.share(() => startPostgres(this));
      destination = await startHttpServer((request) => answer(request));
      red = await NodeRed.start({ ...QUICK_START, env: clock.env });
    });
    after(async () => {
      await red?.stop();
      await destination?.close();
      await postgres?.stop();
    });
    beforeEach(async () => {
      await red.deploy([]);
      clock.set(0);
      destination.requests.length = 0;
      answer = () => 200;
    });

    const httpPort = (name, settings) =>
      f.sendPort(name, { transport: "http", url: `${destination.url}/${name}`, ...settings });
    const received = (name) => destination.requests.filter(({ url }) => url === `/${name}`).map(({ text }) => text);
    const arrival = (name, count = 1) => until(() => received(name).length >= count, `${count} at ${name}`);
    const isRecent = (date) => Math.abs(clock.now() - new Date(date)) < 120_000;

    async function deploy(settings, ...nodes) {
      const store = postgres && { store: "postgres", connection: postgres.newStoreUrl() };
      await red.reset((flow = [f.broker({ ...store, ...settings }), ...nodes.flat()]));
      await red.api("ports");
    }

    /** Waits until the store has noted the clock's offset. It reads the store itself, so that the broker stays idle. */
    async function offsetIsSaved(milliseconds) {
      const [{ path, connection }] = flow;
      const database = postgres ? undefined : new Database(red.path(path), { readonly: true });
      await until(async () => {
        const [{ value }] = database?.prepare(SAVED_CLOCK).all() ?? (await postgres.query(SAVED_CLOCK, connection));
        return Math.abs(JSON.parse(value).timeline.at(-1).offset - milliseconds) < HOUR;
      }, "the step to be saved").finally(() => database?.close());
    }

    it("runs retries on time after a start an hour behind, once the clock is corrected", async () => {
      const waits = { new: 0.5, pending: 3, old: 600 };
      const retryRules = Object.entries(waits).map(([name, interval]) => ({ name, retries: 1, interval }));
      await deploy(
        { retryRules },
        Object.keys(waits).map((name) => httpPort(name, { retryRule: name })),
      );
      answer = ({ url }) => (received(url.slice(1)).length === 1 ? 500 : 200);
      for (const port of ["old", "pending"]) red.send(port, { payload: port });
      await red.messages({ state: "retrying" }, 2);
      await red.stop();
      clock.set(-HOUR);
      await red.start();
      await red.atRest({ dueWithin: 0 });
      clock.set(0);
      red.send("new", { payload: "new" });
      await arrival("new", 2);
      await arrival("pending", 2);
      await red.atRest();
      assert.deepEqual(received("old"), ["old"]);
      const [{ createdAt, dueAt }] = await until(async () => {
        const waiting = await red.messages({ port: "old" });
        return isRecent(waiting[0].createdAt) && waiting;
      });
      const wait = Date.parse(dueAt) - Date.parse(createdAt);
      assert.ok(wait > 595_000 && wait < 670_000, `it is due after ${wait} ms`);
    });

    it("has right dates and waits after a message has arrived a year ahead", async () => {
      const folder = red.path(`out ${Date.now()}`);
      fs.mkdirSync(folder);
      await deploy(
        {},
        httpPort("held"),
        httpPort("batch", { batchSize: 10, batchWait: 0.2 }),
        httpPort("refused", { routeFailures: true }),
        f.sendPort("file", { transport: "file", folder, fileName: "%datetime%" }),
        [f.deadLetter("dl", {}, "dl.out"), f.probe("dl.out", "ack"), f.acknowledge()],
      );
      answer = ({ url }) => (url === "/refused" ? 400 : 200);
      await red.api("ports/held/pause", {});
      clock.set(YEAR);
      red.send("held", { payload: "ahead" });
      await red.messages({ port: "held" });
      await offsetIsSaved(YEAR);
      await afterPruning(red);
      clock.set(0);

      for (const port of ["batch", "refused", "file"]) red.send(port, { payload: port });
      await arrival("batch");
      await red.messages({ port: "file", state: "done" });
      const [name] = fs.readdirSync(folder);
      assert.ok(isRecent(name.replace(/T(\d\d)(\d\d)(\d\d)/, "T$1:$2:$3Z")), name);
      const [{ esb }] = await red.seen("dl.out");
      assert.ok(isRecent(esb.properties["ErrorReport.FailureTime"]));

      await offsetIsSaved(0);
      await afterPruning(red);
      await red.stop();
      await red.start();
      red.send("batch", { payload: "after the restart" });
      await arrival("batch", 2);
      const messages = await red.messagesAtRest({ from: Date.now() - 120_000, to: Date.now() + 1000 }, 6);
      for (const { id } of messages) {
        const { createdAt, changedAt, history } = await red.api(`messages/${id}/history`);
        for (const date of [createdAt, changedAt, ...history.map(({ at }) => at)]) assert.ok(isRecent(date), date);
      }
      const [, age] = /esb_oldest_waiting_seconds\{port="held".*\} (.*)/.exec(await red.api("metrics"));
      assert.ok(age > 0 && age < 120, age);
    });

    it("ages nothing by ten days forward, also through a deploy and a crash", async () => {
      await deploy(
        {},
        f.receivePort("in", { dedupeKey: "payload" }, "once"),
        httpPort("once"),
        httpPort("refused", { routeFailures: true }),
        httpPort("retried", { retryRule: "hourly" }),
        [f.deadLetter("dl", {}, "ack"), f.acknowledge()],
        [...d.service("A"), ...d.service("B"), ...d.controls({ lifetime: 3600 })],
        d.action("timer", "timer", { seconds: 3600 }),
      );
      answer = ({ url }) => ({ "/refused": 400, "/retried": 500 })[url] ?? 200;
      for (const port of ["in", "refused", "retried"]) red.send(port, { payload: "first" });
      const [failed] = await red.messages({ port: "refused", state: "failed" });
      await red.messages({ port: "retried", state: "retrying" });
      const dialog = await d.begin(red);
      await d.act(red, "timer", d.on(dialog));

      // The broker is idle, so only its watch on the clock can see the step before the crash.
      clock.set(10 * DAY);
      await offsetIsSaved(10 * DAY);
      await afterPruning(red);
      await red.kill();
      await red.start();
      red.send("in", { payload: "first" });
      await red.messagesAtRest({ port: "in", state: "queued,active" }, 0);
      await red.deploy(flow);
      red.send("in", { payload: "first" }, { payload: "second" });
      await until(() => received("once").includes("second"));
      await d.say(red, dialog, "still open");
      await afterPruning(red);

      assert.deepEqual([received("once"), received("retried")], [["first", "second"], ["first"]]);
      assert.deepEqual([red.probes["A.got"], d.story(await red.seenAtRest("B.got"))], [undefined, ["still open"]]);
      answer = () => 200;
      await red.api("messages/resume", { ids: [failed.id] });
      await arrival("refused", 2);
    });

    it("ages nothing by a step that a deploy follows at once", async () => {
      await deploy({}, f.receivePort("in", { dedupeKey: "payload" }, "once"), httpPort("once"));
      red.send("in", { payload: "first" });
      await red.messages({ port: "once", state: "done" });
      clock.set(10 * DAY);
      await red.deploy(flow);
      red.send("in", { payload: "first" }, { payload: "second" });
      await until(() => received("once").includes("second"));
      await red.messagesAtRest({ state: "queued,active" }, 0);
      assert.deepEqual(received("once"), ["first", "second"]);
    });

    it("goes on pruning by size, and opens a service window, after a step forward", async () => {
      const hourOf = (time) => new Date(time).toISOString().slice(11, 16);
      const window = { from: hourOf(Date.now() + 5 * HOUR), to: hourOf(Date.now() + 7 * HOUR), timeZone: "UTC" };
      await deploy({ retentionSize: 0.001 }, httpPort("night", { window }), httpPort("bulk"));
      red.send("night", { payload: "waits" });
      await red.messagesAtRest({ port: "night", state: "queued" });
      assert.deepEqual(received("night"), []);
      clock.set(10 * DAY + 6 * HOUR);
      await arrival("night");
      red.send("bulk", ...Array.from({ length: 10 }, () => ({ payload: "x".repeat(2000) })));
      await arrival("bulk", 10);
      await red.messagesAtRest({ port: "bulk" }, 0);
    });

    if (platform !== "SQLite") return;

    it("reads a date in Retry-After by the clock of the destination", async () => {
      clock.set(-HOUR);
      await deploy({}, httpPort("busy", { retryRule: "quick" }));
      const headers = { "retry-after": new Date(Date.now() + 2000).toUTCString() };
      answer = () => (received("busy").length === 1 ? { status: 503, headers } : 200);
      red.send("busy", { payload: "once more" });
      await arrival("busy", 2);
    });
  });
}
