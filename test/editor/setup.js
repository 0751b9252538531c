const assert = require("node:assert/strict");
const { launchBrowser, openEditor } = require("../support/browser.js");
const { NodeRed } = require("../support/node-red.js");

/**
 * Gives the enclosing `describe` one Node-RED, started with `options`, and one Chromium. The function that it returns
 * deploys a flow and opens the editor on it, and has that Node-RED as `red`. A test fails if its editor logged an error.
 */
function useEditor(options) {
  let browser;
  let red;
  let editor;

  before(async function () {
    browser = await launchBrowser(this);
    red = open.red = await NodeRed.start(options);
  });

  afterEach(async () => {
    const errors = editor?.errors ?? [];
    await editor?.close();
    editor = undefined;
    assert.deepEqual(errors, []);
  });

  after(async () => {
    await browser?.close();
    await red?.stop();
  });

  async function open(flow, pageOptions) {
    await red.reset(flow);
    editor = await openEditor(browser, red.url, pageOptions);
    return editor;
  }
  return open;
}

module.exports = { useEditor };
