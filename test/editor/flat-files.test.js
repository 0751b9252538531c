const assert = require("node:assert/strict");
const { field, record, schemaOf, LINES, POSITIONAL } = require("../pipeline/flatfile-schemas.js");
const { flowOf, node, port } = require("./flows.js");
const { describeEditor } = require("./setup.js");

const schema = (info) =>
  schemaOf(
    record("Item", POSITIONAL, field("name", { pos_length: 4 }), field("n", { type: "xs:int", pos_length: 1 })),
    info,
  );

describeEditor("the rows for flat files", {}, (open) => {
  async function dialogOf(settings) {
    const editor = await open(flowOf([settings]));
    await editor.edit(settings.id);
    await editor.unfold();
    return { editor, shows: (text) => editor.row("sample").locator(".esb-result").getByText(text).first().waitFor() };
  }

  it("split a sample once there is a header, and then offer to let good documents go on", async () => {
    const { editor, shows } = await dialogOf(
      port("receive-port", "receive", { format: "flatfile", schemas: [schema({ targetNamespace: "urn:stock" })] }),
    );
    assert.equal(await editor.row("recoverable").isVisible(), false);
    await editor.input("headerSchema").fill(schemaOf(record("Head", LINES, field("site"))));
    await editor.row("recoverable").waitFor();
    await editor.input("sample").fill("North\nBolt1\nNut x\n");
    await shows(/Line 3: The field n of the record Item/);
    await shows("urn:stock#Item");
    await editor.done();
    assert.deepEqual((await editor.nodes()).receive.namespaces, [{ prefix: "ns", uri: "urn:stock" }]);
  });

  it("show the text that a transform writes, or the value that does not fit", async () => {
    const { editor, shows } = await dialogOf(node("transform", "write", { kind: "xml-to-flatfile", file: schema() }));
    await editor.input("sample").fill("<Item><name>Nut</name><n>2</n></Item>");
    await shows("Nut 2");
    await editor.input("sample").fill("<Item><name>Washer</name><n>2</n></Item>");
    await shows("/Item/name has 6 characters, and room for 4");
    await editor.done();
  });
});
