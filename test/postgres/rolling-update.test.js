const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { atRest } = require("../support/rest.js");
const { payloads } = require("../support/suite.js");
const { describeOnPostgres } = require("./support.js");

describeOnPostgres("Instances that are updated one at a time", (on) => {
  it("keep each queue with its node, and each goes by the names in its own flows", async () => {
    const broker = f.broker({ store: "postgres", connection: on.url });
    const before = [broker, ...f.sink("first", { name: "erp" })];
    const after = [broker, ...f.sink("pasted", { name: "erp" }), ...f.sink("first", { name: "ledger" })];
    const [old, updated] = await Promise.all([on.nodeRed(before), on.nodeRed(before)]);
    await old.api("ports/erp/pause", {});
    await updated.status("first", /paused/);
    old.send("first", { payload: "for first" });
    await old.messages({ state: "queued" });

    await updated.deploy(after);
    await updated.messages({ port: "ledger" });
    await old.deploy(before);
    await old.status("first", /paused · 1 waiting/);
    updated.send("pasted", { payload: "for pasted" });
    await updated.messages({ port: "erp", state: "done" });
    await old.api("ports/erp/start", {});
    await updated.messages({ port: "ledger", state: "done" });
    await atRest([old, updated]);

    const got = (id) => payloads([old, updated].flatMap(({ probes }) => probes[`${id}.out`] ?? []));
    assert.deepEqual([got("first"), got("pasted")], [["for first"], ["for pasted"]]);
  });
});
