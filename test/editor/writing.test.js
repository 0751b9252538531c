const assert = require("node:assert/strict");
const { flowOf, node, port } = require("./flows.js");
const { describeEditor } = require("./setup.js");

const flow = flowOf([
  node("transform", "csv", { kind: "object-to-csv" }),
  port("send-port", "send", { transport: "file", folder: "out" }),
]);

describeEditor("the rows for writing", {}, (open) => {
  it("show a table as the partner will read it, or the character that does not fit", async () => {
    const editor = await open(flow);
    await editor.edit("csv");
    await editor.unfold();
    const shows = (text) => editor.row("sample").locator(".esb-result").getByText(text).first().waitFor();
    await editor.input("delimiter").fill(";");
    await editor.input("encoding").fill("windows-1252");
    await editor.input("sample").fill('[{ "id": 1, "name": "Zoë" }]');
    await shows("1;Zoë");
    await editor.input("encoding").fill("ascii");
    await shows(/line 2, column 5 cannot be written/);
    await editor.done();
  });

  it("offer a time zone for a file name with a date, and refuse an unknown encoding", async () => {
    const editor = await open(flow);
    await editor.edit("send");
    await editor.unfold();
    assert.equal(await editor.row("timeZone").isVisible(), false);
    await editor.input("fileName").fill("%date%.csv");
    await editor.input("timeZone").fill("Europe/Berlin");
    await editor.input("encoding").fill("ansi");
    await editor
      .row("encoding")
      .getByText(/must be an encoding such as/)
      .waitFor();
    await editor.done();
    assert.equal((await editor.nodes()).send.timeZone, "Europe/Berlin");
  });
});
