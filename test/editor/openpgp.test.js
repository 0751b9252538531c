const assert = require("node:assert/strict");
const { newKey } = require("../pipeline/openpgp-keys.js");
const { BOTH_VERSIONS } = require("../support/browser.js");
const { flowOf, node, port } = require("./flows.js");
const { describeEditor } = require("./setup.js");

describeEditor("OpenPGP in the editor", BOTH_VERSIONS, (open) => {
  let key;
  before(async () => (key = await newKey("Us", { passphrase: "words" })));

  async function dialogOf(one) {
    const editor = await open(flowOf([one]));
    assert.deepEqual(await editor.problems(one.id), []);
    await editor.edit(one.id);
    await editor.unfold();
    const shows = (setting, text) => editor.row(setting).getByText(text).first().waitFor();
    return { editor, shows };
  }

  it("asks for a key, tries the ones that are typed, and saves the private one as a credential", async () => {
    const { editor, shows } = await dialogOf(node("transform", "transform", { source: "payload" }));
    await editor.input("kind").selectOption("openpgp");
    await shows("recipientKey", "a signing key, or both");
    await editor.input("recipientKey").fill(key.private);
    await shows("recipientKey", "this is a private key");
    await editor.input("recipientKey").fill(key.public);
    await editor.input("signingKey").fill(key.private);
    await editor.input("sample").fill("hello");
    await shows("sample", "because the key is locked");
    await editor.input("passphrase").fill("words");
    await shows("sample", "-----BEGIN PGP MESSAGE-----");
    await editor.done();
    const { credentials, ...saved } = (await editor.nodes()).transform;
    assert.deepEqual(credentials, { signingKey: key.private, passphrase: "words" });
    assert.doesNotMatch(JSON.stringify(saved), /PRIVATE|words/);
  });

  it("tries a sample with the stored key of a node that only signs", async () => {
    const credentials = { signingKey: key.private, passphrase: "words" };
    const { editor, shows } = await dialogOf(node("transform", "transform", { kind: "openpgp", credentials }));
    await editor.input("sample").fill("hello");
    await shows("sample", "-----BEGIN PGP MESSAGE-----");
    await editor.done();
    assert.deepEqual(await editor.problems("transform"), []);
  });

  it("keeps the lines of a signer's key", async () => {
    const { editor, shows } = await dialogOf(port("receive-port", "receive"));
    await editor.input("partySource").selectOption("signature");
    await shows("signerKeys", "required");
    await editor.form.getByRole("button", { name: "Add signer" }).click();
    await editor.page.keyboard.type("Contoso");
    await editor.row("signerKeys").getByLabel("Public key").fill(key.public);
    await editor.done();
    assert.deepEqual((await editor.nodes()).receive.signerKeys, [{ party: "Contoso", key: key.public }]);
  });
});
