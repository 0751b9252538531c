const assert = require("node:assert/strict");
const fs = require("node:fs");
const { authSettings, failingPort } = require("../admin/setup.js");
const f = require("../support/flows.js");
const { until } = require("../support/wait.js");
const { describeSidebar } = require("./setup.js");

const options = {
  flows: [f.broker(), ...failingPort("in")],
  settings: authSettings(`default: { permissions: "read" }`),
};

describeSidebar("the sidebar with adminAuth", options, (bus) => {
  let id;

  before(async () => {
    bus.red.send("in", { payload: "s3cret" });
    [{ id }] = await bus.red.messages({ state: "suspended" });
  });

  it("shows a read-only user where a message is and why, with no content and nothing to change", async () => {
    const sidebar = await bus.open();
    const changes = sidebar.root.getByRole("button", { name: /Pause|Resume|Terminate|resubmit|Download/ });
    await sidebar.item("in").waitFor();
    assert.equal(await changes.count(), 0);
    await sidebar.search("4711");
    await sidebar.shows("Searching by value needs permission");
    await sidebar.open(id);
    await sidebar.shows('function "in.gate" raised an error', sidebar.section("History"));
    assert.equal(await changes.count(), 0);
    assert.doesNotMatch(await sidebar.root.innerHTML(), /s3cret/);
  });

  it("gives the body and its download to a user who has logged in", async () => {
    const sidebar = await bus.open({ discard: true });
    const { page } = sidebar;
    await page.evaluate(() => globalThis.RED.user.login(() => globalThis.RED.settings.load(() => {})));
    await page.locator("#node-dialog-login-username").fill("operator");
    await page.locator("#node-dialog-login-password").fill("operator");
    await page.keyboard.press("Enter");
    await until(() => sidebar.root.getByRole("button", { name: "Pause in" }).isVisible());
    await sidebar.open(id);
    const [download] = await Promise.all([page.waitForEvent("download"), sidebar.press(/Download/)]);
    assert.equal(fs.readFileSync(await download.path(), "utf8"), "s3cret");
  });
});
