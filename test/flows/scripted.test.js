// Flows as a script would write them: optional settings left out, numbers as text and text as numbers.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads } = require("../support/suite.js");

const XSLT = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:x="urn:x">
  <xsl:param name="rate"/><xsl:param name="site"/><xsl:param name="topic"/>
  <xsl:template match="/x:order"><bill site="{$site}" topic="{$topic}"><xsl:value-of select=". * $rate"/></bill></xsl:template>
</xsl:stylesheet>`;

describeFlows("Scripted flows", (red, serve) => {
  it("run with no setting but the ports' names, and give every field of msg.esb", async () => {
    await red.reset([
      { id: "broker", type: "esb-broker", ...f.defaults.store() },
      f.receivePort("in", {}, "mark"),
      f.func("mark", "msg.esb.context.note = 'kept'; return msg", "routes"),
      f.node("esb-route-table", "routes", { routes: [f.route("", ["note", "exists"]), {}] }, "hidden", "out"),
      ...f.sink("hidden"),
      f.sendPort("out", {}, "seen"),
      f.probe("seen", "ack"),
      f.node("esb-acknowledge", "ack", {}),
    ]);
    red.send("in", { payload: "a" });
    const [first, second] = await red.messagesAtRest({ state: "done" }, 2);
    assert.deepEqual(red.probes.seen[0].esb, {
      id: second.id,
      trace: first.id,
      port: "out",
      attempt: 1,
      properties: { ReceivePortName: "in" },
      context: { note: "kept" },
    });
    await red.messages({ trace: first.id }, 2);
    await red.messages({ trace: second.id }, 0);
  });

  it("take every number of a broker and its ports as text", async () => {
    const server = await serve(() => 503);
    const port = { timeout: "30.5", concurrency: "2", ordered: "false", routeFailures: "false" };
    const pace = { batchSize: "1", batchWait: "0", rate: "1000", breaker: "10" };
    await red.reset([
      f.broker({
        retryRules: [{ name: "default", retries: "2", interval: "0.01", factor: "2", maxInterval: "0.02" }],
        retention: "3600",
        retentionSize: "10",
        maxMessageSize: "0.01",
      }),
      ...f.httpPort("in", { ...port, dedupeKey: "payload", dedupeWindow: "3600" }, "out"),
      f.sendPort("out", { ...port, ...pace, transport: "http", url: server.url }),
    ]);
    const statuses = [];
    for (const text of ["a", "a", "b", "x".repeat(20_000)]) statuses.push((await red.post("/in", text)).body.status);
    assert.deepEqual(statuses, ["stored", "duplicate", "stored", "refused"]);
    await red.messagesAtRest({ state: "suspended" }, 2);
    assert.deepEqual(server.requests.map(({ text }) => text).toSorted(), ["a", "a", "a", "b", "b", "b"]);
  });

  it("compare in the property's type, however the filter's value is written", async () => {
    const promote = ["number", "boolean", "date", "string"].map((type) => ({
      name: type,
      kind: "jsonata",
      expression: type,
      type,
    }));
    const all = [
      ["number", ">", 9],
      ["number", "<=", "10"],
      ["boolean", "==", false],
      ["date", ">=", "2024-03-01"],
      ["string", "==", 0],
    ];
    await red.reset([
      f.broker(),
      f.receivePort("in", { format: "json", promote }, "routes"),
      f.routeTable("routes", { routes: [f.route("all", ...all)], otherwise: true }, "yes", "no"),
      ...f.sink("yes"),
      ...f.sink("no"),
    ]);
    const good = { number: "10", boolean: "false", date: "2024-03-01T08:00:00Z", string: "0" };
    const others = [{ number: "9" }, { boolean: "true" }, { date: "2024-02-29" }, { string: "00" }];
    red.send("in", ...[{}, ...others].map((change) => ({ payload: { ...good, ...change } })));
    await red.seenAtRest("no.out", others.length);
    assert.deepEqual(payloads(await red.seenAtRest("yes.out")), [good]);
  });

  it("route by the name at their own path, and fail a name that no route has", async () => {
    await red.reset([
      f.broker(),
      f.receivePort("in", {}, "routes"),
      f.routeTable("routes", { mode: "names", property: "payload.kind", routes: [{ name: 1 }] }, "out"),
      ...f.sink("out"),
    ]);
    red.send("in", { payload: { kind: 1 } }, { payload: { kind: 2 }, topic: "1" });
    await red.messages({ state: "suspended", reason: "no-route" });
    assert.deepEqual(payloads(await red.seenAtRest("out.out")), [{ kind: 1 }]);
  });

  it("map one type with an XSLT file and its parameters, then to an object with arrays and back", async () => {
    fs.writeFileSync(red.path("bill.xsl"), XSLT);
    const parameters = [
      { name: "rate", value: 2, type: "num" },
      { name: "site", value: "north" },
      { name: "topic", value: "topic", type: "msg" },
    ];
    await red.reset([
      f.broker(),
      f.receivePort("in", { format: "xml" }, "bill"),
      f.transform("bill", { kind: "xslt", file: "bill.xsl", forType: "urn:x#order", parameters }, "read"),
      f.transform("read", { kind: "xml-to-object", arrays: ["line"] }, "objects"),
      f.probe("objects", "write"),
      f.transform("write", { kind: "object-to-xml" }, "out"),
      ...f.sink("out", { ordered: true }),
    ]);
    red.send("in", { payload: '<order xmlns="urn:x">21</order>', topic: "t" }, { payload: "<a><line>007</line></a>" });
    const [bill, other] = payloads(await red.seenAtRest("out.out", 2));
    assert.match(bill, /<bill site="north" topic="t">42<\/bill>/);
    assert.match(other, /<a><line>007<\/line><\/a>/);
    assert.deepEqual(payloads(red.probes.objects).find(({ a }) => a).a, { line: ["007"] });
  });

  it("hold a dialog whose numbers are text", async () => {
    const dialog = (id, settings, to = []) => f.node("esb-dialog", id, { broker: "broker", ...settings }, to);
    await red.reset([
      f.broker(),
      dialog("begin", { action: "begin", fromService: "A", toService: "B", lifetime: "3600" }, "send"),
      dialog("send", { action: "send" }),
      f.receivePort("A", { source: "service" }, [], "errors"),
      f.probe("errors", "ack"),
      f.acknowledge(),
      f.receivePort("B", { source: "service" }, "timer", "end"),
      dialog("timer", { action: "timer", seconds: "0.01" }),
      dialog("end", { action: "end", errorCode: "12", errorDescription: "Too late" }),
    ]);
    red.send("begin", { payload: "a" });
    const [{ esb }] = await red.seenAtRest("errors");
    assert.deepEqual([esb.dialog.system, esb.failure.code, esb.failure.description], ["Error", 12, "Too late"]);
    assert.equal(esb.type, "https://schemas.microsoft.com/SQL/ServiceBroker/Error");
  });

  it("keep as many attempts in flight as concurrency allows, which is eight if it is left out", async () => {
    for (const [concurrency, count] of [
      ["3", 3],
      [undefined, 8],
    ]) {
      await red.reset([
        f.broker(),
        f.sendPort("out", { concurrency }, "never"),
        f.func("never", "await new Promise(() => {})", "ack"),
        f.acknowledge(),
      ]);
      red.send("out", ...numbered(10));
      await red.messages({}, 10);
      await red.messagesAtRest({ state: "active" }, count, { active: count });
    }
  });
});
