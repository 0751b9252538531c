// A real read-only mount, in a mount namespace that only this Node-RED has.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");

describe("File ports with a read-only user folder", () => {
  let red;
  afterEach(() => red?.stop());

  it("deliver each file once, and take it out of the folder @full", async function () {
    const execPath = needProgram(this, "unshare", "util-linux");
    const [inbox, outbox, data] = [scratchFolder(), scratchFolder(), scratchFolder()];
    if (spawnSync(execPath, ["-rm", "mount", "--bind", "-o", "ro", data, data]).status !== 0) {
      console.log("      skipped: this system does not allow a private mount");
      this.skip();
    }
    const flows = [
      f.broker({ path: path.join(data, "esb.sqlite") }),
      f.receivePort("in", { source: "folder", folder: inbox, settle: 0.1 }, "out"),
      f.sendPort("out", { transport: "file", folder: outbox, fileName: "%SourceFileName%" }),
    ];
    red = await NodeRed.start({ flows, execPath, execArgv: ["-rm", process.execPath] });
    await red.status("in", /^ready$/);
    const inside = ["-t", red.child.pid, "-U", "-m", "--preserve-credentials"];
    execFileSync("nsenter", [...inside, "mount", "--bind", "-o", "ro", red.userDir, red.userDir]);

    for (const name of ["a", "b"]) fs.writeFileSync(path.join(inbox, name), name);
    await red.messages({ state: "done" }, 4);
    await until(() => fs.readdirSync(inbox).every((name) => name.startsWith(".")), "the files to be removed");
    await red.atRest();
    assert.deepEqual(fs.readdirSync(outbox).sort(), ["a", "b"]);
  });
});
