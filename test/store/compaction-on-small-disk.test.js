// A real file system that really fills up: a tmpfs in a mount namespace that only the child process has.
const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const { needProgram } = require("../support/needs.js");
const { scratchFolder } = require("../support/scratch.js");
const { Handle, insert } = require("./operations.js");

const MIB = 2 ** 20;

/** Prunes a message of 12 MiB while 2 MiB are free, and prints what is left. */
async function pruneOnLowDisk(folder) {
  const s = new Handle(sqliteDriver(`${folder}/esb.sqlite`));
  const prune = async (finishedBefore) => {
    for (let pruned; !pruned || pruned.more || pruned.nextExpiry === s.now;) {
      pruned = await s.driver.prune({ now: s.now, finishedBefore, maxBytes: 1e12 });
    }
  };
  const free = () => fs.statfsSync(folder).bavail * fs.statfsSync(folder).bsize;
  const kept = Buffer.alloc(3 * MIB, "kept ");
  await s.write(insert("a", { state: "done", body: Buffer.alloc(12 * MIB, "secret ") }), insert("b", { body: kept }));
  await prune(0);
  fs.writeFileSync(`${folder}/filler`, Buffer.alloc(free() - 2 * MIB));
  await prune(s.now);
  const isGone = spawnSync("grep", ["-rq", "secret", folder]).status === 1;
  const isKept = kept.equals((await s.claim())[0].body);
  console.log(JSON.stringify({ ids: await s.listIds(), isGone, isKept, isGivenBack: free() > 12 * MIB }));
  await s.driver.close();
}

if (require.main === module) void pruneOnLowDisk(process.argv[2]);
else {
  describe("A SQLite store on a disk that is nearly full", () => {
    it("prunes and wipes a message that is larger than the free space @full", function () {
      const unshare = needProgram(this, "unshare", "util-linux");
      const folder = scratchFolder();
      const mounted = ["-rm", "sh", "-c", `mount -t tmpfs -o size=${64 * MIB} tmpfs "$0" && exec "$@"`, folder];
      if (spawnSync(unshare, [...mounted, "true"]).status !== 0) {
        console.log("      skipped: this system does not allow a private mount");
        this.skip();
      }
      const { stdout, stderr } = spawnSync(unshare, [...mounted, process.execPath, __filename, folder], {
        timeout: 60_000,
      });
      assert.equal(String(stderr), "");
      assert.deepEqual(JSON.parse(stdout), { ids: ["b"], isGone: true, isKept: true, isGivenBack: true });
    });
  });
}
