const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { describeFlows, numbered } = require("../support/suite.js");
const { until } = require("../support/wait.js");

const XSD = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:x">
  <xs:element name="n" type="xs:int"/></xs:schema>`;
const handler = [f.deadLetter("dl", {}, "errors"), f.probe("errors", "dl.ack"), f.acknowledge("dl.ack")];
const nowhere = [f.routeTable("next", { routes: [f.route("never", ["x", "exists"])] }, "ack")];

const errorPage = () =>
  `<h1>Server error</h1>Request ${randomUUID()} at ${new Date().toISOString()}`.padEnd(1000, "<br>");

const CIRCLE = "const circle = {}; circle.self = circle;";

describeFlows(
  "What is told of a failure",
  (red, serve) => {
    beforeEach(() => fs.writeFileSync(red.path("n.xsd"), XSD));
    const checked = { format: "xml", schemas: ["n.xsd"] };
    const passes = [f.probe("next", "ack")];

    for (const [reason, code, settings, payload, nodes, attempts] of [
      ["malformed", "0xC0C0146A", checked, "<n", passes, 1],
      ["unknown-type", "0xC0C01462", checked, "<other/>", passes, 1],
      ["invalid", "0xC0C01471", checked, '<n xmlns="urn:x">a</n>', passes, 1],
      ["unauthorized", "0xC0C0165C", { partySource: "http", unauthenticated: "suspend" }, "a", passes, 1],
      ["transform", "0xE5B00002", {}, "<", [f.transform("next", { kind: "xml-to-object" }, "ack")], 1],
      ["flow-error", "0xE5B00001", {}, "a", [f.func("next", "throw new Error('no')", "ack")], 3],
      ["timeout", "0xE5B00004", { timeout: 0.05 }, "a", [f.func("next", "await new Promise(() => {})", "ack")], 3],
      ["no-route", "0xC0C01680", {}, "a", nowhere, 3],
    ]) {
      it(`is the code ${code} for ${reason}, after attempt ${attempts} of 3`, async () => {
        const port = f.receivePort("in", { routeFailures: true, retryRule: "twice", ...settings }, "next");
        await red.reset([f.broker(), port, ...nodes, f.acknowledge(), ...handler]);
        red.send("in", { payload });
        const [{ esb, payload: copy }] = await red.seenAtRest("errors");
        const { failure, properties } = esb;
        assert.deepEqual(
          [failure.reason, failure.code, properties["ErrorReport.FailureCode"], failure.port, failure.attempts, copy],
          [reason, code, code, "in", attempts, payload],
        );
      });
    }

    it("is nothing, where a sender's own replacement character passes a split and a second port", async () => {
      await red.reset([
        f.broker(),
        ...f.httpPort("in", { format: "xml", split: "/*/*" }, "second"),
        f.receivePort("second", { format: "xml" }, "out"),
        ...f.sink("out"),
      ]);
      await red.post("/in", "<a>\r\n<b>M\uFFFDller</b>\r\n</a>\r\n", { "content-type": "application/xml" });
      assert.match((await red.seenAtRest("out.out"))[0].payload, /<b>M\uFFFDller<\/b>/);
    });

    it("has the type, the URL and the very bytes of an interchange that fails whole", async () => {
      const bytes = Buffer.from('\uFEFF<all xmlns="urn:x">\r\n<n>1</n><n>a</n></all>', "utf16le");
      const port = { ...checked, split: "/*/*", routeFailures: true };
      await red.reset([
        f.broker(),
        ...f.httpPort("in", port, "ack", { skipBodyParsing: true }),
        f.acknowledge(),
        ...handler,
      ]);
      await red.post("/in", bytes, { "content-type": "application/xml" });
      const [{ payload, esb }] = await red.seenAtRest("errors");
      assert.deepEqual([payload, esb.properties["ErrorReport.InboundTransportLocation"]], [bytes, "/in"]);
      assert.match(esb.properties["ErrorReport.MessageType"], /^urn:x#/);
    });

    for (const [how, reason, nodes] of [
      ["a node raises an error", "transform", [f.transform("next", { kind: "xml-to-object" }, "ack")]],
      ["a node holds it past the timeout", "timeout", [f.func("next", "await new Promise(() => {})", "ack")]],
      ["a node loses it", "flow-error", [f.func("next", "flow.set('go', () => node.send(msg))", "ack")]],
      ["a node raises an error with no message", "flow-error", [f.func("next", "node.error('no'); await 0", "ack")]],
      ["a wire leads nowhere", "flow-error", [f.probe("next", "missing")]],
      ["a later table has no route", "no-route", nowhere],
      ["an acknowledge node fails it", "rejected", [f.acknowledge("next", "fail")]],
      ["a dead-letter node rejects it", "rejected", [f.probe("next", "dl")]],
    ]) {
      it(`has the route on which ${how}, and not that of a good branch`, async () => {
        const routes = ["before", "orders", "after"].map((name) => ({ name, filter: [] }));
        await red.reset([
          f.broker(),
          f.receivePort("in", { routeFailures: true, timeout: reason === "timeout" ? 2 : 60 }, "routes"),
          f.routeTable("routes", { routes }, "ack", "next", "ack"),
          ...nodes,
          f.acknowledge(),
          ...handler,
        ]);
        red.send("in", { payload: "<" });
        const [{ esb }] = await red.seenAtRest("errors");
        assert.deepEqual([esb.failure.reason, esb.properties["ErrorReport.RouteName"]], [reason, "orders"]);
      });
    }

    for (const [how, reason, nodes] of [
      ["reaches no end", "no-route", [f.func("next", "return null", "ack"), f.acknowledge()]],
      ["is for other parties", "unauthorized", f.sink("next", { parties: ["north"] })],
    ]) {
      it(`has the only route, where that ${how}`, async () => {
        await red.reset([
          f.broker(),
          f.receivePort("in", { routeFailures: true }, "routes"),
          f.routeTable("routes", { mode: "names", routes: [{ name: "orders" }] }, "next"),
          ...nodes,
          ...handler,
        ]);
        red.send("in", { topic: "orders" });
        const [{ esb }] = await red.seenAtRest("errors");
        assert.deepEqual([esb.failure.reason, esb.properties["ErrorReport.RouteName"]], [reason, "orders"]);
      });
    }

    it("includes a routing failure report with no body, which goes alone or when its message is resumed", async () => {
      const broker = f.broker();
      await red.reset([broker, f.receivePort("in", {}, "next"), ...nowhere, f.acknowledge()]);
      red.send("in", { payload: "a" }, { payload: "b" });
      const suspended = await red.messages({ state: "suspended" }, 2);
      const [first, second] = suspended.map(({ failure }) => failure.reportId);
      assert.equal((await red.request("GET", `/esb/broker/messages/${first}/body`)).bytes.length, 0);
      assert.deepEqual(await red.api("messages/resume", { ids: [first] }), { count: 0, skipped: 1 });
      assert.deepEqual(await red.api("messages/terminate", { ids: [first] }), { count: 1, skipped: 0 });
      await red.messages({ port: "in", state: "suspended" }, 2);

      await red.deploy([broker, f.receivePort("in", {}, "ack"), f.acknowledge()]);
      await red.api("messages/resume", { where: { port: "in" } });
      await red.messagesAtRest({ state: "done" }, 2);
      assert.equal((await red.request("GET", `/esb/broker/messages/${second}`)).status, 404);
    });

    it("comes in notices that name the port, reason and messages, and quote no content", async () => {
      const statuses = [503, 200, 400];
      const { url } = await serve(() => ({ status: statuses.shift(), body: "private answer" }));
      await red.reset([
        f.broker(),
        f.sendPort("out", { transport: "http", url, retryRule: "twice" }),
        f.deadLetter("dl", {}, [], "notices"),
        f.deadLetter("elsewhere", { ports: ["other"] }, [], "notices"),
        f.probe("notices"),
        ...f.sink("other"),
      ]);
      red.send("out", { payload: "private text" });
      const [retried] = await red.messages({ state: "done" });
      red.send("out", { payload: "private text" });
      const [refused] = await red.messages({ state: "suspended" });
      const notices = await red.seenAtRest("notices", 3);
      assert.deepEqual(
        notices.map(({ topic, payload: { port, reason, count, ids } }) => [topic, port, reason, count, ids]),
        [
          ["down", "out", "transport", 1, [retried.id]],
          ["up", "out", undefined, 1, []],
          ["suspended", "out", "transport", 1, [refused.id]],
        ],
      );
      assert.match(notices[0].payload.description, /503/);
      assert.equal(notices[2].payload.description, refused.failure.description);
      const lists = await Promise.all(["messages", "failures", "overview", "metrics"].map((call) => red.api(call)));
      assert.doesNotMatch(JSON.stringify([notices, lists, red.statuses, red.log]), /private (text|answer)/);
      assert.match((await red.api(`messages/${refused.id}`)).failure.detail, /private answer/);
    });

    it("is that a two-way request cannot be resumed, though a copy of it can be sent", async () => {
      let status = 503;
      const server = await serve(() => status);
      await red.reset([
        f.broker(),
        ...f.httpPort("in", { receipt: "reply" }, "out"),
        f.sendPort("out", { transport: "http", url: server.url, retryRule: "none" }),
      ]);
      await red.post("/in", "a");
      const [{ id }] = await red.messages({ state: "suspended" });
      status = 200;
      assert.deepEqual(await red.api("messages/resume", { ids: [id] }), { count: 0, skipped: 1 });
      const copy = await red.api(`messages/${id}/resubmit`, {});
      await red.messagesAtRest({ q: copy.id, state: "done" });
      assert.equal(server.requests[1].text, "a");
    });

    it("is unauthorized when a backup or an operator takes a message to a port that is for other parties", async () => {
      await red.reset([
        f.broker(),
        f.receivePort("in", { partySource: "fixed", partyValue: "south" }, "out"),
        f.sendPort("out", { retryRule: "none", backup: "north" }, "ack"),
        f.acknowledge("ack", "retry"),
        ...f.sink("north", { parties: ["north"] }),
        ...f.sink("west", { parties: ["west"] }),
      ]);
      red.send("in", { payload: "a" });
      const [{ id }] = await red.messages({ state: "suspended", reason: "unauthorized" });
      await red.api("messages/resume", { ids: [id], to: "west" });
      await red.messagesAtRest({ port: "west", state: "suspended", reason: "unauthorized" });
      assert.deepEqual(red.probes, {});
    });

    describe("Failures that repeat", () => {
      const flow = (server, broker, port) => [
        f.broker({ retryRules: [{ name: "five", retries: 5, interval: 0.001 }], ...broker }),
        f.sendPort("out", { transport: "http", url: server.url, retryRule: "five", ...port }),
      ];

      it("keeps them once, with a count, although each error page has its own request id and time", async () => {
        const pages = [];
        const server = await serve(() => ({ status: 500, body: pages[pages.push(errorPage()) - 1] }));
        await red.reset(flow(server));
        red.send("out", { payload: 1 });
        const [{ id }] = await red.messagesAtRest({ state: "suspended" });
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
        await red.messagesAtRest({ state: "queued,active,retrying" }, 0);
        // Each has an error page of 1 KB, so no more than ten fit.
        await until(async () => (await red.counts("out")).done <= 10, "history to be pruned");
        await red.atRest();
        assert.ok((await red.counts("out")).done >= 4);
      });
    });

    describe("An outcome with a value that cannot be stored", () => {
      it("still suspends a message that found no route, with its report", async () => {
        await red.reset([
          f.broker(),
          f.receivePort("in", {}, "promote"),
          f.func("promote", `${CIRCLE} Object.assign(msg.esb.properties, { circle, kind: "b" }); return msg`, "routes"),
          f.routeTable("routes", { routes: [f.route("a", ["kind", "==", "a"])] }, "out"),
          ...f.sink("out"),
        ]);
        red.send("in", { payload: 1 });
        const [{ failure }] = await red.messagesAtRest({ reason: "no-route", state: "suspended" });
        assert.equal((await red.api(`messages/${failure.reportId}`)).properties.kind, "b");
      });

      for (const [when, timeout] of [
        ["in time", 60],
        ["after the timeout", 0.05],
      ]) {
        it(`finishes a delivery that is acknowledged ${when}, and says in its result why the reply is missing`, async () => {
          await red.reset([
            f.broker(),
            f.sendPort("out", { timeout, retryRule: "hourly" }, "answer", "result"),
            f.func(
              "answer",
              `await new Promise((go) => setTimeout(go, 300)); ${CIRCLE} msg.payload = circle; return msg`,
              "ack",
            ),
            f.acknowledge(),
            f.probe("result"),
          ]);
          red.send("out", { payload: 1 });
          const [{ esb, payload }] = await red.seenAtRest("result");
          assert.deepEqual([esb.outcome, payload], ["ack", undefined]);
          assert.match(esb.context.ReplyNotStored, /msg\.payload\.self is a circular reference/);
          assert.equal((await red.counts("out")).suspended ?? 0, 0);
        });
      }
    });
  },
  ["SQLite", "PostgreSQL", "Node-RED 5"],
);
