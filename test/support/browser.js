// Node-RED's editor in a real Chromium.
const { chromium } = require("playwright-core");
const { needProgram } = require("./needs.js");

/** Without Chromium, the mocha hook `test` is skipped. */
function launchBrowser(test) {
  const executablePath = needProgram(test, "chromium", "chromium");
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--no-first-run", ...quiet] });
}

/** One editor tab. `errors` gathers what the page threw or logged as a fault. */
class Editor {
  errors = [];

  constructor(page) {
    this.page = page;
    page.on("pageerror", (error) => this.errors.push(error.stack));
    page.on("console", (message) => {
      // Node-RED catches what a node's editor code throws, and logs it under these names.
      const caught = /^(onedit\w+|Definition error|Validation error|Warning: node\.wires|RED\.events\.emit error)/;
      if (message.type() === "error" || caught.test(message.text())) this.errors.push(message.text());
    });
  }

  /** The dialog on top. */
  get form() {
    return this.page.locator(".esb-form:visible");
  }

  row(setting) {
    return this.form.locator(`[data-setting="${setting}"]`);
  }

  /** The main input of a setting's row. */
  input(setting) {
    return this.row(setting).locator("input:visible, select:visible, textarea:visible").first();
  }

  async edit(id) {
    await this.page.evaluate((nodeId) => {
      const { RED } = globalThis;
      const node = RED.nodes.node(nodeId);
      if (node._def.category === "config") RED.editor.editConfig("", node.type, nodeId);
      else RED.editor.edit(node);
    }, id);
    await this.form.locator(".esb-row").first().waitFor();
    // Node-RED moves the focus into a dialog once it has slid in.
    await this.page.locator(".red-ui-tray:focus-within").waitFor();
  }

  unfold() {
    return this.form.locator("details").evaluateAll((folds) => folds.forEach((fold) => (fold.open = true)));
  }

  async done() {
    await this.page.locator("#node-dialog-ok:visible, #node-config-dialog-ok:visible").click();
    await this.page.locator(".red-ui-tray").waitFor({ state: "detached" });
  }

  /** The nodes as a deploy would send them, by id. */
  async nodes() {
    const json = await this.page.evaluate(() => JSON.stringify(globalThis.RED.nodes.createCompleteNodeSet()));
    return Object.fromEntries(JSON.parse(json).map((node) => [node.id, node]));
  }

  /** What the canvas says is wrong with a node. */
  problems(id) {
    return this.page.evaluate((nodeId) => globalThis.RED.nodes.node(nodeId).validationErrors, id);
  }

  isDirty() {
    return this.page.evaluate(() => globalThis.RED.nodes.dirty());
  }

  invoke(action) {
    return this.page.evaluate((name) => void globalThis.RED.actions.invoke(name), action);
  }

  close() {
    return this.page.context().close();
  }
}

/** Opens the editor at `url` and waits until its flows are drawn. `options` are those of a Playwright page. */
async function openEditor(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1000 }, locale: "en-US", ...options });
  const editor = new Editor(page);
  await page.goto(url);
  await page.waitForFunction(() => globalThis.RED?.workspaces?.active());
  await page.locator("#red-ui-loading-progress").waitFor({ state: "hidden" });
  return editor;
}

module.exports = { launchBrowser, openEditor };
