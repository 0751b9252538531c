const assert = require("node:assert/strict");
const { withLineEndsOf } = require("../../dist/model/line-ends.js");

describe("the line ends of edited text", () => {
  // A spreadsheet ends its rows with CRLF, and the lines within a cell with LF.
  const TABLE = 'id,note\r\n1,"a\nb"\r\n2,"a\nb"\r\n3,c\r\n';
  const edits = {
    "no change": (text) => text,
    "a changed line in a cell": (text) => text.replace('2,"a', '2,"x'),
    "changes all over": (text) => text.replaceAll("a", "x").replaceAll("b", "y").replace("id", "key"),
    "a removed row": (text) => text.replace(/1,"a\nb"\r?\n/, ""),
    "an added row": (text, end) => text.replace("2,", `9,z${end}2,`),
    "rows added at both ends": (text, end) => `title${end}${text}4,d${end}`,
    "a moved row": (text, end) => `3,c${end}${text.replace(`3,c${end}`, "")}`,
  };
  for (const [title, edit] of Object.entries(edits)) {
    it(`stay as they were, mixed, through ${title}`, () => {
      const inTextBox = edit(TABLE.replaceAll("\r\n", "\n"), "\n");
      assert.equal(withLineEndsOf(TABLE, inTextBox), edit(TABLE, "\r\n"));
      assert.equal(withLineEndsOf(TABLE, inTextBox.replaceAll("\n", "\r\n")), edit(TABLE, "\r\n"));
    });
  }

  it("are of the one kind that the original had", () => {
    for (const end of ["\r", "\n", "\r\n"]) assert.equal(withLineEndsOf(`a${end}`, "a\nb\r\n"), `a${end}b${end}`);
  });
});
