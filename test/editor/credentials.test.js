const assert = require("node:assert/strict");
const { BOTH_VERSIONS } = require("../support/browser.js");
const { flowOf, node, port } = require("./flows.js");
const { describeEditor } = require("./setup.js");

const flow = flowOf(
  [
    port("send-port", "send", { credentials: { decryptionKey: "first line\nsecond line", passphrase: "words" } }),
    port("receive-port", "receive"),
  ],
  [node("broker", "broker", { credentials: { partyKeys: '{"Contoso":"key-1"}', secret: "shared" } })],
);

describeEditor("credentials in the editor", BOTH_VERSIONS, (open) => {
  /** What a deploy would send for a node after `steps` in its dialog. */
  async function sentAfter(editor, id, setting, steps) {
    await editor.edit(id);
    await editor.unfold();
    const row = editor.row(setting);
    await steps(row, (name) => row.getByRole("button", { name }).click());
    await editor.done();
    return (await editor.nodes())[id].credentials;
  }

  it("stay stored unless something is entered in their place", async () => {
    const editor = await open(flow);
    const attempts = [[], ["Replace…"], ["Replace…", "Add party"], ["Remove", "Keep what is stored"]];
    for (const clicks of attempts) {
      const sent = await sentAfter(editor, "broker", "partyKeys", async (row, click) => {
        assert.match(await row.getByRole("status").textContent(), /Keys are stored/);
        for (const name of clicks) await click(name);
      });
      assert.equal(sent, undefined, clicks.join());
    }
    assert.equal(await sentAfter(editor, "send", "decryptionKey", (_row, click) => click("Replace…")), undefined);
    assert.equal(await editor.isDirty(), false);
  });

  it("replace the party keys as one JSON text, shown as a list until it is deployed", async () => {
    const editor = await open(flow);
    const keys = { 'Fabrikam "East"': "key-2", Northwind: "key-3" };
    const sent = await sentAfter(editor, "broker", "partyKeys", async (row, click) => {
      await click("Replace…");
      for (const [party, key] of Object.entries(keys)) {
        await click("Add party");
        await row.getByLabel("Party", { exact: true }).last().fill(party);
        await row.getByLabel("Key", { exact: true }).last().fill(key);
      }
    });
    assert.deepEqual(sent, { partyKeys: JSON.stringify(keys) });
    const again = await sentAfter(editor, "broker", "partyKeys", async (row) => {
      assert.equal(await row.getByLabel("Party", { exact: true }).last().inputValue(), "Northwind");
    });
    assert.deepEqual(again, sent);
  });

  it("remove only the one that the user removes", async () => {
    const editor = await open(flow);
    const sent = await sentAfter(editor, "send", "decryptionKey", (_row, click) => click("Remove"));
    assert.deepEqual(sent, { decryptionKey: "" });
  });

  it("keep the lines of a decryption key", async () => {
    const editor = await open(flow);
    const decryptionKey = "-----BEGIN-----\n\nabc\n-----END-----\n";
    const sent = await sentAfter(editor, "receive", "decryptionKey", (row) =>
      row.locator("textarea").fill(decryptionKey),
    );
    assert.deepEqual(sent, { decryptionKey });
  });
});
