const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { useSidebar } = require("./setup.js");

describe("the sidebar's history of a message", () => {
  const bus = useSidebar(() => ({
    flows: [
      f.broker(),
      f.receivePort("in", { retryRule: "twice" }, "throw"),
      f.func("throw", "throw new Error('no')", "ack"),
      f.acknowledge(),
    ],
  }));

  it("shows equal failures as one line, with their count", async () => {
    bus.red.send("in", { payload: 1 });
    const [{ id }] = await bus.red.messages({ state: "suspended" });
    const sidebar = await bus.open();
    await sidebar.open(id);
    const history = sidebar.section("History");
    await sidebar.shows(/^2 times since .*\d/, history);
    assert.equal(await history.getByRole("listitem").count(), 3);
  });
});
