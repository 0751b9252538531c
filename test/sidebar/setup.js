const assert = require("node:assert/strict");
const { launchBrowser, openEditor } = require("../support/browser.js");
const { NodeRed } = require("../support/node-red.js");

/** The sidebar of one editor tab. */
class Sidebar {
  constructor(editor) {
    Object.assign(this, { editor, page: editor.page, root: editor.page.locator(".esb-sidebar") });
  }

  show() {
    return this.editor.invoke("esb:show-service-bus-tab");
  }

  tab(name) {
    return this.root.getByRole("tab", { name }).click();
  }

  /** A port or a group of failures. */
  item(name) {
    return this.root.getByRole("listitem", { name, exact: true });
  }

  press(name, within = this.root) {
    return within.getByRole("button", { name, exact: typeof name === "string" }).click();
  }

  section(name) {
    return this.root.getByRole("region", { name, exact: true });
  }

  get rows() {
    return this.root.locator(".esb-messages .esb-link");
  }

  shows(text, within = this.root) {
    return within.getByText(text).first().waitFor();
  }

  async search(text) {
    await this.tab("Search");
    await this.root.getByRole("textbox", { name: "Message id" }).fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Searches for an id or a value, and opens the one message that is found. */
  async open(text) {
    const answered = this.page.waitForResponse(/messages\?q=/);
    await this.search(text);
    await answered;
    await this.rows.nth(1).waitFor({ state: "detached" });
    await this.rows.click();
    await this.section("History").waitFor();
  }

  /** Replaces the text in the tray that resubmits. */
  async retype(text) {
    await this.page.locator(".red-ui-tray:focus-within").waitFor();
    await this.page.locator("#esb-resubmit-text .view-lines").click();
    await this.page.keyboard.press("Control+a");
    // Typed text would have its brackets and quotes closed for it.
    await this.page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
    await this.page.keyboard.press("Control+v");
    await this.page.locator("#esb-resubmit-text").getByText(text).waitFor();
  }
}

/**
 * Gives the enclosing `describe` one Node-RED, started with what `optionsFor(hook)` gives, and one Chromium.
 * `bus.open()` opens the editor and its sidebar. A test fails if the editor logged an error.
 */
function useSidebar(optionsFor) {
  let browser;
  let editor;
  const bus = {
    async open() {
      editor = await openEditor(browser, bus.red.url, { permissions: ["clipboard-read", "clipboard-write"] });
      const sidebar = new Sidebar(editor);
      await sidebar.show();
      return sidebar;
    },
  };

  before(async function () {
    const options = await optionsFor(this);
    browser = await launchBrowser(this);
    bus.red = await NodeRed.start(options);
  });

  afterEach(async () => {
    // Chromium logs each refused request, such as one about a broker that is not deployed yet.
    const errors = (editor?.errors ?? []).filter((error) => !/^Failed to load resource.* 40[04] /.test(error));
    await editor?.close();
    editor = undefined;
    assert.deepEqual(errors, []);
  });

  after(async () => {
    await browser?.close();
    await bus.red?.stop();
  });

  return bus;
}

module.exports = { useSidebar };
