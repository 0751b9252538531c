const { mock } = require("node:test");
const { needNodeRed5 } = require("../support/node-red-5.js");
const { NodeRed } = require("../support/node-red.js");

// The tests of the edit dialogs once more, with each Node-RED that they start replaced by version 5.
describe("in Node-RED 5", () => {
  before(async function () {
    const options = await needNodeRed5(this);
    mock.method(NodeRed, "start", (own) => new NodeRed({ ...own, ...options }).start());
  });
  after(() => mock.restoreAll());

  for (const name of ["dialogs", "credentials", "names", "preview", "wires"]) {
    const file = require.resolve(`../editor/${name}.test.js`);
    delete require.cache[file];
    require(file);
    delete require.cache[file];
  }
});
