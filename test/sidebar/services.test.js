const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeSidebar } = require("./setup.js");

const flows = [
  f.broker(),
  f.receivePort("Shop", { source: "service" }, "ack"),
  f.acknowledge(),
  f.node(
    "esb-dialog",
    "begin",
    { broker: "broker", action: "begin", fromService: "Shop", toService: "Parts", lifetime: 3600 },
    "send",
  ),
  f.node("esb-dialog", "send", { broker: "broker", action: "send" }, []),
];

describeSidebar("services in the sidebar", { flows }, (bus) => {
  before(async () => {
    bus.red.send("begin", { payload: "an order" });
    await bus.red.messages({ reason: "no-route" });
  });

  it("shows a message that waits for a route, its open dialog, and why there is no route", async () => {
    const sidebar = await bus.open();
    await sidebar.press("1 waiting for a route");
    await sidebar.rows.click();
    await sidebar.shows("an order", sidebar.section("Body"));
    await sidebar.tab("Ports");
    assert.doesNotMatch(await sidebar.root.innerText(), /retrying|No deployed node/);
    await sidebar.press("Open dialogs");
    await sidebar.shows("Shop → Parts");
    await sidebar.press("Explain its route");
    await sidebar.shows(/^Delayed\. .*Parts/);
  });

  it("leaves the timer that ends a dialog's lifetime to the broker", async () => {
    const { red } = bus;
    const [{ id }] = await red.messages({ kind: "timers" });
    assert.deepEqual(await red.api("messages/terminate", { ids: [id] }), { count: 0, skipped: 1 });
    assert.equal((await red.post(`/esb/broker/messages/${id}/resubmit`, {})).status, 409);
  });
});
