const assert = require("node:assert/strict");
const d = require("../dialogs/support.js");
const f = require("../support/flows.js");
const { startHttpServer } = require("../support/http-server.js");
const { atRest } = require("../support/rest.js");
const { upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { describeOnPostgres } = require("./support.js");

describeOnPostgres("Dialogs across instances on one PostgreSQL store", (on) => {
  const flowOf = (...nodes) => [f.broker({ store: "postgres", connection: on.url }), ...d.controls(), ...nodes.flat()];

  it("fire on another instance, once, a timer that was set by one that died", async () => {
    const flow = flowOf(d.service("A"), d.service("B"), d.action("timer", "timer", { seconds: 3 }));
    const [first, ...others] = await Promise.all(upTo(3).map(() => on.nodeRed(flow)));
    const dialog = await d.begin(first);
    await d.act(first, "timer", d.on(dialog));
    await first.kill();
    await others[0].messages({ port: "A", state: "done" });
    const got = () => others.flatMap((red) => red.probes["A.got"] ?? []);
    await until(() => got().length > 0);
    await atRest(others);
    await others[0].messages({ port: "A" }, 1);
    assert.deepEqual(d.story(got()), ["DialogTimer"]);
  });

  it("run one message of a group at a time, and each dialog's in order", async () => {
    const [busy, clashes, order] = [new Set(), [], {}];
    const server = await startHttpServer(async ({ text }) => {
      const { group, id, n } = JSON.parse(text);
      if (busy.has(group)) clashes.push(text);
      busy.add(group);
      (order[id] ??= []).push(n);
      // Long enough for another instance to come in between, if it could.
      await on.query("SELECT 1");
      busy.delete(group);
      return 200;
    });
    on.atEnd(() => server.close());
    const flow = flowOf(
      d.action("related", "begin", { fromService: "A", toService: "B", related: true }),
      d.servicePort("A", { concurrency: 1 }, "describe"),
      f.func("describe", "msg.payload = { ...msg.esb.dialog, n: msg.payload }; return msg;", "request"),
      f.node("http request", "request", { method: "POST", url: server.url }, "ack"),
      f.probe("ack", "end run"),
      f.acknowledge("end run"),
      d.servicePort("B", {}, "echo"),
      d.dialog("echo", "send"),
    );
    const reds = await Promise.all(upTo(2).map(() => on.nodeRed(flow)));
    const dialogs = [];
    for (const red of reds) {
      const first = await d.begin(red);
      dialogs.push(first, await d.begin(red, "related", d.on(first)), await d.begin(red, "related", d.on(first)));
    }
    await Promise.all(dialogs.map((dialog, index) => d.say(reds[index % 2], dialog, ...upTo(20))));
    await reds[0].messages({ port: "A", state: "done" }, 120);
    await atRest(reds);
    assert.deepEqual(clashes, []);
    assert.deepEqual(Object.values(order), Array(6).fill(upTo(20)));
    assert.ok(reds.every((red) => red.probes.ack?.length > 0));
  });
});
