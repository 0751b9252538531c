const assert = require("node:assert/strict");
const expenses = require("../../examples/dialog.json");
const twoSites = require("../../examples/two-sites.json");
const { launchBrowser, openEditor } = require("../support/browser.js");
const { NodeRed } = require("../support/node-red.js");
const { freePort } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { allEnded, story } = require("./support.js");

describe("The dialog and two-site examples, imported side by side @full", () => {
  let browser, red;

  before(async function () {
    browser = await launchBrowser(this);
    red = await NodeRed.start();
    const editor = await openEditor(browser, red.url);
    const port = await freePort();
    const examples = [expenses, JSON.parse(JSON.stringify(twoSites).replaceAll("4022", port))];
    for (const nodes of examples) await editor.page.evaluate((all) => void globalThis.RED.view.importNodes(all), nodes);
    for (const { id, type } of examples.flat())
      if (type !== "tab") assert.deepEqual((await editor.problems(id)) ?? [], [], id);
    const starts = red.starts;
    await editor.invoke("core:deploy-flows");
    await until(() => red.starts > starts, "the deploy");
    assert.deepEqual(editor.errors, []);
    await browser.close();
    const { body: deployed } = await red.request("GET", "/flows");
    await red.deploy(deployed.map((node) => (node.type === "debug" ? { ...node, type: "probe" } : node)));
  });

  after(() => Promise.all([browser?.close(), red?.stop()]));

  const click = (id) => red.post(`/inject/${id}`);

  it("approves a small report, and refuses a large one out of turn", async () => {
    red.brokerId = "expenses-broker";
    await click("expenses-small");
    await red.seen("expenses-heard", 2);
    await allEnded(red);
    // On a slow machine the reminder is due first.
    const heard = story(red.probes["expenses-heard"].splice(0)).filter((each) => each !== "DialogTimer");
    assert.deepEqual(heard, ["Approved.", "EndDialog"]);

    await click("expenses-large");
    const refusal = story(await red.seen("expenses-heard", 4)).filter((each) => each !== "We will look into it.");
    assert.deepEqual(refusal, ["DialogTimer", "Error 12", "Ask your manager first."]);
    assert.match((await red.seen("expenses-refused"))[0].error.message, /error 12/);
    await allEnded(red);
    await red.messagesAtRest({ state: "suspended" }, 0);
  });

  it("takes the plant's count to head office, with the secret that came in the file", async () => {
    red.brokerId = "sites-plant";
    await click("sites-inject");
    assert.equal(typeof (await red.seen("sites-received"))[0].payload.pieces, "number");
    await red.messages({ port: "to head office", state: "done" });
  });
});
