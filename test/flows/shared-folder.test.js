const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { QUICK_START } = require("./support.js");

describeFlows(
  "Two sources on one folder",
  (red) => {
    let folder, broker;
    beforeEach(() => ([folder, broker] = [scratchFolder(), f.broker()]));

    const reader = (id, settings) => [
      f.receivePort(id, { source: "folder", folder, settle: 0.05, ...settings }, `${id}-out`),
      ...f.sink(`${id}-out`),
    ];
    const counts = (...ids) => ids.map((id) => red.probes[`${id}-out.out`]?.length ?? 0);
    async function drop(ending, count = 20) {
      for (const n of upTo(count)) fs.writeFileSync(path.join(folder, `${n}.${ending}`), String(n));
      await until(() => fs.readdirSync(folder).length === 0);
      await red.messagesAtRest({ state: "queued,active" }, 0);
    }

    it("refuse a pasted copy wherever it stands, name both, and let it take over when the original goes", async () => {
      await red.reset([broker, ...reader("original")]);
      await red.status("original", /^ready$/);
      await red.deploy([broker, ...reader("copy"), ...reader("original")]);
      await drop("xml");
      assert.deepEqual(counts("original", "copy"), [20, 0]);
      assert.equal((await red.status("copy", /"original".*"copy"/)).fill, "red");

      await red.stop();
      await red.start();
      await drop("xml");
      assert.deepEqual(counts("original", "copy"), [40, 0]);

      await red.deploy([broker, ...reader("copy")], "nodes");
      await drop("xml");
      assert.deepEqual(counts("original", "copy"), [40, 20]);
      await red.status("copy", /^ready$/);
    });

    it("refuse the second if it has another broker, another path to the folder and a narrower mask", async () => {
      const link = path.join(scratchFolder(), "link");
      fs.symlinkSync(folder, link);
      const second = reader("second", { broker: "other", folder: link, pattern: "*.XML" });
      await red.reset([broker, f.broker({ id: "other" }), ...reader("first"), ...second]);
      await drop("xml");
      assert.deepEqual(counts("first", "second"), [20, 0]);
      await red.status("second", /"first".*"second"/);
    });

    it("keep to the older broker when only that one is restarted, and wherever their ports stand", async () => {
      const [other, second] = [f.broker({ id: "other" }), reader("second", { broker: "other" })];
      await red.reset([broker, other, ...reader("first"), ...second]);
      await red.status("second", /"first".*"second"/);
      await red.deploy([{ ...broker, name: "edited" }, other, ...reader("first"), ...second], "nodes");
      await drop("xml");
      assert.deepEqual(counts("first", "second"), [20, 0]);

      await red.deploy([broker, other, ...second, ...reader("first")]);
      await red.stop();
      await red.start();
      await drop("xml");
      assert.deepEqual(counts("first", "second"), [40, 0]);
    });

    it("share it if their masks differ, and give the first what fits both", async () => {
      await red.reset([broker, ...reader("first", { pattern: "*.xml" }), ...reader("second")]);
      await drop("xml");
      await drop("csv", 5);
      assert.deepEqual(counts("first", "second"), [20, 5]);
      await red.status("second", /^ready$/);
    });
  },
  ["SQLite", "PostgreSQL"],
  QUICK_START,
);
