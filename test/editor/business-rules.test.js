const { flowOf, node } = require("./flows.js");
const { describeEditor } = require("./setup.js");

const file = require.resolve("../fixtures/pipeline/invoice-rules.xsl");
const flow = flowOf([node("transform", "rules", { kind: "validate", file })]);

describeEditor("business rules in a transform's dialog", {}, (open) => {
  it("show a sample's warnings, and the rules that it breaks", async () => {
    const editor = await open(flow);
    await editor.edit("rules");
    await editor.unfold();
    const shows = (text) => editor.row("sample").locator(".esb-result").getByText(text).first().waitFor();
    await editor.input("sample").fill('<invoice xmlns="urn:billing"><line>1</line><total>1</total></invoice>');
    await shows("Warning INV-BUYER");
    await shows("An invoice should name its buyer. (/invoice[1])");
    await editor.input("sample").fill('<invoice xmlns="urn:billing"><line>1</line><total>2</total></invoice>');
    await shows("invalid: The document breaks the rule INV-TOTAL.");
    await shows("The total 2 must be the sum of the lines.");
  });
});
