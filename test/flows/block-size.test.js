const assert = require("node:assert/strict");
const { faultyDisk } = require("../support/disk-faults.js");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { VERSIONS } = require("../support/node-red-5.js");
const { NodeRed } = require("../support/node-red.js");
const { payloads } = require("../support/suite.js");
const { until } = require("../support/wait.js");

// Node 24 tells the unit of a file system's blocks, and Node 20 does not.
for (const [title, optionsFor] of Object.entries(VERSIONS)) {
  describe(`A disk whose transfers are far larger than its blocks, as on Docker Desktop (${title})`, () => {
    let red;
    after(() => red?.stop());

    it("refuses new messages when it is nearly full, and takes them when it is not @full", async function () {
      needProgram(this, "cc", "build-essential");
      const disk = faultyDisk();
      const env = { ...disk.env, DISK_FAULTS_TRANSFER_SIZE: String(2 ** 21) };
      const flows = [f.broker({ path: `${disk.folder}/esb.sqlite` }), ...f.httpPort("in", {}, "out"), ...f.sink("out")];
      red = await NodeRed.start({ flows, env, ...(await optionsFor(this)) });
      assert.equal((await red.post("/in", { n: 1 })).status, 202);
      await red.seen("out.out");
      disk.set("nearly full");
      assert.equal((await red.post("/in", { n: 2 })).status, 503);
      disk.set("healthy");
      await until(async () => (await red.post("/in", { n: 3 })).status === 202);
      assert.deepEqual(payloads(await red.seenAtRest("out.out", 2)), [{ n: 1 }, { n: 3 }]);
    });
  });
}
