const assert = require("node:assert/strict");
const { fileNamer } = require("../../dist/adapters/file/writing/name.js");

describe("File names", () => {
  it("differ for a value with a slash and one that already spells its escape", () => {
    const nameOf = (id) => fileNamer("{{id}}")({ properties: { id } });
    assert.deepEqual(["a/b", "a%2Fb", "a%252Fb", "a%20b", "5%"].map(nameOf), [
      "a%2Fb",
      "a%252Fb",
      "a%25252Fb",
      "a%20b",
      "5%",
    ]);
  });
});
