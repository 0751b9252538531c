const assert = require("node:assert/strict");
const { PORT_NAMES_TOPIC } = require("../../dist/model/stores.js");
const f = require("../support/flows.js");
const { payloads } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { flowOf } = require("./flows.js");
const { describeEditor } = require("./setup.js");

const select = ({ page }, id) => page.evaluate((nodeId) => globalThis.RED.view.select(nodeId), id);

/** The names of stored ports reach the editor some time after its flows. */
function toldOf({ page }, name) {
  const listen = ([topic, wanted]) =>
    new Promise((resolve) =>
      globalThis.RED.comms.subscribe(topic, (_topic, ports) => ports.some((port) => port.name === wanted) && resolve()),
    );
  return page.evaluate(listen, [PORT_NAMES_TOPIC, name]);
}

function importPort({ page }, name) {
  const copy = [{ id: "copy", type: "tab", label: "Copy" }, f.sendPort("twin", { name, z: "copy", x: 99, y: 99 })];
  return page.evaluate((nodes) => void globalThis.RED.view.importNodes(nodes), copy);
}

function describeAddedPort(open) {
  /** Each adds a send port that would be called "send port 2". */
  const ways = {
    async dropped({ page }) {
      await page.locator('.red-ui-palette-node[data-palette-type="esb-send-port"]').hover();
      await page.mouse.down();
      await page.mouse.move(600, 500, { steps: 5 });
      await page.mouse.up();
    },
    async pasted(editor) {
      await select(editor, "other");
      await editor.invoke("core:copy-selection-to-internal-clipboard");
      await editor.invoke("core:paste-from-internal-clipboard");
    },
    imported: (editor) => importPort(editor, "send port"),
    "imported with that automatic name": (editor) => importPort(editor, "send port 2"),
  };

  /** The port "gone" holds a message, since its wire leads to no acknowledge node. */
  async function openWithBacklog(broker, name, ...nodes) {
    const editor = await open(flowOf([...nodes, f.sendPort("gone", { name })], [broker]));
    open.red.send("gone", { payload: "for the deleted port" });
    await open.red.messages({ state: "queued" });
    await toldOf(editor, name);
    return editor;
  }

  /** Runs the flow with the new port wired to a probe, and gives what that gets. */
  async function deliveredBy(editor, broker) {
    const { red } = open;
    const ports = Object.values(await editor.nodes()).filter(({ type }) => type === "esb-send-port");
    const added = ports.findLast(({ id }) => id !== "other");
    await red.deploy([broker, ...f.sink("added", { name: added.name })]);
    red.send("added", { payload: "new" });
    await until(() => payloads(red.probes["added.out"]).includes("new"));
    await red.atRest();
    return payloads(red.probes["added.out"]);
  }

  for (const [way, add] of Object.entries(ways)) {
    it(`does not deliver them if it is ${way}`, async () => {
      const broker = f.broker();
      const editor = await openWithBacklog(broker, "send port 2", f.sendPort("other", { name: "send port" }));
      await select(editor, "gone");
      await editor.invoke("core:delete-selection");
      await add(editor);
      assert.deepEqual(await deliveredBy(editor, broker), ["new"]);
    });
  }

  it("delivers them if it is imported with the name that someone gave the deleted one", async () => {
    const broker = f.broker();
    const editor = await openWithBacklog(broker, "erp");
    await select(editor, "gone");
    await editor.invoke("core:delete-selection");
    await importPort(editor, "erp");
    assert.deepEqual(await deliveredBy(editor, broker), ["for the deleted port", "new"]);
  });

  it("does not deliver them after a restart with no broker either", async () => {
    const broker = f.broker();
    const editor = await openWithBacklog(broker, "send port 2");
    await editor.leave();
    await open.red.deploy(flowOf([], []));
    await open.red.stop();
    await open.red.start();
    await editor.load(open.red.url);
    await toldOf(editor, "send port 2");
    await ways.dropped(editor);
    await ways.dropped(editor);
    assert.deepEqual(await deliveredBy(editor, broker), ["new"]);
  });
}

function describeFormerStore(open) {
  it("is told of after the deploy and after a reload, and is left once the box is ticked", async () => {
    const { red } = open;
    const editor = await open(flowOf(f.sink("out"), [f.broker({ path: "first.sqlite" })]));
    await editor.load();
    await red.api("ports/out/pause", {});
    red.send("out", { payload: "waiting" });
    await red.messages({ state: "queued" });
    await editor.edit("broker");
    assert.equal(await editor.row("leaveStore").isVisible(), false);
    await editor.input("path").fill("second.sqlite");
    await editor.done();
    await editor.deploy(red);

    const notice = editor.page.locator(".red-ui-notification", { hasText: "first.sqlite, has unfinished messages: 1" });
    await notice.waitFor();
    await editor.load();
    await notice.getByRole("button", { name: "Open the broker" }).click();
    await editor.form.getByLabel("Leave them there, undelivered").check();
    await editor.done();
    await editor.deploy(red);
    red.send("out", { payload: "new" });
    assert.deepEqual(payloads(await red.seenAtRest("out.out")), ["new"]);
  });
}

describeEditor("stored messages in the editor", {}, (open) => {
  describe("a port that is added after one with messages was deleted", () => describeAddedPort(open));
  describe("a broker's former store", () => describeFormerStore(open));
});
