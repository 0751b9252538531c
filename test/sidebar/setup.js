const assert = require("node:assert/strict");
const { describeBrowser, openEditor } = require("../support/browser.js");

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
    await this.editor.trayOpened();
    await this.page.locator("#esb-resubmit-text .view-lines").click();
    await this.page.keyboard.press("Control+a");
    // Typed text would have its brackets and quotes closed for it.
    await this.page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
    await this.page.keyboard.press("Control+v");
    await this.page.locator("#esb-resubmit-text").getByText(text).waitFor();
  }
}

/**
 * A suite of tests in the sidebar, with the options of `describeBrowser`. `define` gets `bus`, which has the Node-RED as
 * `red`. `bus.open()` shows its flows and the sidebar. A test fails if the editor logged an error.
 *
 * Loading the editor costs more than most tests, so the tab is kept, unless a test fails or opens it with `discard`. The
 * sidebar remembers its screen for each broker, so the page is loaded again only for a broker that it has shown before.
 */
function describeSidebar(title, options, define) {
  describeBrowser(title, options, (bus) => {
    let editor;
    let keep = true;
    const shown = new Set();

    bus.open = async ({ discard = false } = {}) => {
      keep = !discard;
      await (shown.has(bus.red.brokerId) ? editor?.load() : editor?.importFlows());
      shown.add(bus.red.brokerId);
      editor ??= await openEditor(bus.browser, bus.red.url, { permissions: ["clipboard-read", "clipboard-write"] });
      const sidebar = new Sidebar(editor);
      await sidebar.show();
      return sidebar;
    };

    afterEach(async function () {
      if (!editor) return;
      await editor.clearFlows();
      // Chromium logs each refused request, such as one about a broker that is not deployed yet.
      const errors = (await editor.takeErrors()).filter((error) => !/^Failed to load resource.* 40[04] /.test(error));
      if (!keep || this.currentTest.isFailed()) {
        await editor.close();
        editor = undefined;
      }
      assert.deepEqual(errors, []);
    });
    define(bus);
  });
}

module.exports = { describeSidebar };
