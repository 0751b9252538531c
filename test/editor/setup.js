const assert = require("node:assert/strict");
const { describeBrowser, openEditor } = require("../support/browser.js");

/**
 * A suite of tests in the editor, with the options of `describeBrowser`. `define` gets a function that deploys a flow and
 * gives the editor that shows it, and that has the Node-RED as `red`. A test fails if its editor logged an error.
 *
 * Loading the editor costs more than most tests, so the tab is kept until a test fails or asks for another locale.
 */
function describeEditor(title, options, define) {
  describeBrowser(title, options, (shared) => {
    let editor;
    let shownIn;

    async function close() {
      await editor?.close();
      editor = undefined;
    }

    async function open(flow, { locale = "en-US" } = {}) {
      if (locale !== shownIn) await close();
      shownIn = locale;
      await editor?.clearFlows();
      await shared.red.reset(flow);
      await editor?.importFlows();
      editor ??= await openEditor(shared.browser, shared.red.url, { locale });
      return editor;
    }

    before(() => (open.red = shared.red));
    afterEach(async function () {
      const errors = (await editor?.takeErrors()) ?? [];
      if (this.currentTest.isFailed()) await close();
      assert.deepEqual(errors, []);
    });
    define(open);
  });
}

module.exports = { describeEditor };
