const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { needProgram } = require("../support/needs.js");
const { scratchFolder } = require("../support/scratch.js");
const { FIXTURES, closeAll, map, refuses, transform, utf16 } = require("./support.js");

/** A copy of a fixture in UTF-16 with CRLF, as BizTalk saves its maps. The originals are UTF-8 so that Git can diff them. */
function savedAsUtf16(name) {
  const text = fs.readFileSync(path.join(FIXTURES, "maps", name), "utf8");
  const copy = path.join(scratchFolder(), name);
  fs.writeFileSync(copy, utf16(text.replace('encoding="UTF-8"', 'encoding="UTF-16"').replace(/\r?\n/g, "\r\n")));
  return copy;
}

async function canonical(bytes) {
  const { XmlDocument } = await import("libxml2-wasm");
  const document = XmlDocument.fromBuffer(bytes);
  const text = document.canonicalizeToString();
  document.dispose();
  return text;
}

describe("maps in the style of BizTalk's mapper", () => {
  afterEach(closeAll);

  // The part that each must give shows that the two processors do not merely agree on an empty result.
  for (const [name, part] of [
    ["link-by-name", "<Größe>S</Größe><Weight>1.50</Weight><Note>Cups &amp; saucers 📦</Note>"],
    ["grouping-by-key", 'number="2" picks="3"><Line><Article>bolt</Article><Quantity>1234567</Quantity>'],
    ["nil-values", '<Date xsi:nil="true"></Date><Seal>none</Seal><Dock xsi:nil="true"></Dock>'],
  ]) {
    it(`maps ${name} as xsltproc does @full`, async function () {
      const xsltproc = needProgram(this, "xsltproc", "xsltproc");
      const [file, input] = [savedAsUtf16(`${name}.xsl`), savedAsUtf16(`${name}.input.xml`)];
      const { payload } = await map({ kind: "xslt", file }, fs.readFileSync(input));
      const result = await canonical(Buffer.from(payload));
      assert.equal(result, await canonical(execFileSync(xsltproc, [file, input])));
      assert.ok(result.includes(part), result);
    });
  }

  it("refuses a map with C# of its own by the name of the function", () =>
    refuses(
      transform({ kind: "xslt", file: savedAsUtf16("csharp-script.xsl") }),
      "file",
      /userCSharp:IsFirst\(\) at line 11/,
    ));
});
