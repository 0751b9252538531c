const assert = require("node:assert/strict");
const path = require("node:path");
const { flowOf, node } = require("./flows.js");
const { describeEditor } = require("./setup.js");

const MAPS = path.join(__dirname, "../fixtures/pipeline/maps");
const mapping = (name, more) =>
  flowOf([node("transform", "transform", { kind: "xslt", file: path.join(MAPS, name), ...more })]);

describeEditor("the functions of a map in its dialog", {}, (open) => {
  async function dialogOf(flow) {
    const editor = await open(flow);
    await editor.edit("transform");
    const row = editor.row("functions");
    return { editor, row, shows: (text) => row.getByText(text).first().waitFor() };
  }

  it("shows what is missing beside its C#, tries what is written, and saves it", async () => {
    const { editor, row, shows } = await dialogOf(mapping("csharp-script.xsl"));
    await shows("the map needs code for IsFirst");
    await shows("seen.Add(article);");
    await shows("List<string> seen");
    const code = '(article) => article !== "b"';
    await row.getByRole("textbox", { name: "JavaScript" }).fill(code);
    await row.getByText("needs code").waitFor({ state: "hidden" });

    await editor.unfold();
    const picks = ["a", "b", "c"].map((article) => `<Pick><Article>${article}</Article></Pick>`).join("");
    await editor.input("sample").fill(`<p:Picks xmlns:p="urn:freight:picks">${picks}</p:Picks>`);
    await editor.row("sample").getByText("<Article>a</Article><Article>c</Article>").waitFor();
    await editor.done();
    assert.deepEqual((await editor.nodes()).transform.functions, [{ name: "IsFirst", code }]);
  });

  it("follows the map, keeps an entry that has no code yet, and saves none that it only offered", async () => {
    const functions = [{ name: "Probe", code: "" }];
    const { editor, row, shows } = await dialogOf(mapping("functoids.xsl", { functions }));
    await shows("The map calls this function, but does not have its text.");
    assert.equal(await row.getByRole("textbox", { name: "JavaScript" }).count(), 4);

    await editor.input("file").fill(path.join(MAPS, "csharp-script.xsl"));
    await shows("the map needs code for IsFirst");
    assert.equal(await row.getByRole("textbox", { name: "JavaScript" }).count(), 2);
    await editor.done();
    assert.deepEqual((await editor.nodes()).transform.functions, functions);
  });
});
