const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { launchBrowser, openEditor } = require("../support/browser.js");
const { NodeRed } = require("../support/node-red.js");
const { until } = require("../support/wait.js");

const tutorial = fs.readFileSync(path.join(__dirname, "../../docs/tutorial.md"), "utf8");
const parcels = [...tutorial.matchAll(/```json\s+(.*)/g)].map(([, json]) => json);

describe("The tutorial, followed in the editor @full", () => {
  let browser, red, editor, page;

  before(async function () {
    browser = await launchBrowser(this);
    red = await NodeRed.start();
    editor = await openEditor(browser, red.url);
    page = editor.page;
  });
  after(() => Promise.all([browser?.close(), red?.stop()]));

  const part = (id, selector) => page.locator(`[id="${id}"] ${selector}`);

  async function drag(from, to) {
    await from.hover();
    await page.mouse.down();
    await page.mouse.move(to.x, to.y, { steps: 5 });
    await page.mouse.up();
  }
  async function add(type, x, y) {
    const before = await editor.nodes();
    await drag(page.locator(`.red-ui-palette-node[data-palette-type="${type}"]`), { x, y });
    return Object.keys(await editor.nodes()).find((id) => !before[id]);
  }
  async function wire(from, to, output = 0) {
    const { x, y } = await part(to, ".red-ui-flow-port-input").boundingBox();
    await drag(part(from, ".red-ui-flow-port-output").nth(output), { x: x + 5, y: y + 5 });
  }
  async function editCore(id, fill) {
    await part(id, ".red-ui-flow-node").dblclick();
    await editor.trayOpened();
    await fill();
    await editor.done();
  }
  /** Sets one of Node-RED's typed inputs. */
  function setTyped(input, type, value) {
    return input.evaluate(
      (element, [kind, text]) => {
        globalThis.$(element).typedInput("type", kind);
        globalThis.$(element).typedInput("value", text);
      },
      [type, value],
    );
  }
  const lastRule = () => page.locator(".node-input-rule-value").last();
  const labels = () =>
    fs
      .readdirSync(red.path("labels"))
      .filter((name) => !name.startsWith("."))
      .map((name) => JSON.parse(fs.readFileSync(red.path("labels", name))).country)
      .toSorted();

  it("leads from an empty canvas to a failed message that is resumed", async function () {
    this.timeout(240_000);
    const receive = await add("esb-receive-port", 500, 300);
    await editor.edit(receive);
    await editor.input("name").fill("parcels");
    await editor.form.getByRole("button", { name: "Add a configuration" }).click();
    await page.locator("#node-config-dialog-ok", { hasText: "Add" }).click();
    await editor.row("broker").locator("option:checked", { hasText: "esb.sqlite" }).waitFor({ state: "attached" });
    await editor.done();
    const injects = [];
    for (const [at, json] of parcels.entries()) {
      const id = await add("inject", 380, 180 + 240 * at);
      await editCore(id, () => setTyped(page.locator(".node-input-prop-property-value").first(), "json", json));
      await wire(id, receive);
      injects.push(id);
    }

    const choice = await add("switch", 660, 300);
    await editCore(choice, async () => {
      await setTyped(page.locator("#node-input-property"), "msg", "payload.country");
      await setTyped(lastRule(), "str", "DE");
    });
    await wire(receive, choice);

    const send = await add("esb-send-port", 820, 380);
    await editor.edit(send);
    await editor.input("name").fill("labels");
    await editor.input("transport").selectOption({ label: "A file in a folder" });
    await editor.input("folder").fill("labels");
    await editor.done();
    await wire(choice, send);
    await wire(send, await add("debug", 980, 460));

    await editor.deploy(red);
    for (const id of [receive, send]) await red.status(id, /^ready$/);
    await part(injects[0], ".red-ui-flow-node-button-button").click({ position: { x: 5, y: 8 } });
    await until(() => labels().join() === "DE");
    await part(injects[1], ".red-ui-flow-node-button-button").click({ position: { x: 5, y: 8 } });
    await red.status(receive, /^1 suspended$/);

    await page.locator("#red-ui-sidebar .red-ui-tab-link-button-menu").click();
    await page.locator(".red-ui-menu:visible").getByText("Service bus", { exact: true }).click();
    const sidebar = page.locator(".esb-sidebar");
    await sidebar.getByRole("tab", { name: "Failures" }).click();
    await sidebar.getByText("The message reached no send port or acknowledge node. It stopped at switch").waitFor();
    await sidebar.getByText("parcels · No route").click();
    await sidebar.locator("li .esb-link").first().click();
    await sidebar.getByText('"country": "FR"').waitFor();

    await editCore(choice, async () => {
      await page.locator(".red-ui-tray .red-ui-editableList-addButton").click();
      await setTyped(lastRule(), "str", "FR");
    });
    await wire(choice, send, 1);
    await editor.deploy(red);
    await sidebar.getByRole("button", { name: "Resume", exact: true }).click();
    await until(() => labels().join() === "DE,FR");
    await red.status(receive, /^ready$/);
    await red.atRest();
    assert.deepEqual(labels(), ["DE", "FR"]);
    assert.doesNotMatch(red.log, /\[error\]/);
  });
});
