const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { cacheFile, keepCompiled, readCompiled } = require("../../dist/pipeline/transforms/xslt/disk-cache.js");
const { scratchFolder } = require("../support/scratch.js");

const MAP = { exported: JSON.stringify({ some: "code".repeat(100) }), folder: "/gone" };
const DAY_MS = 24 * 3600_000;

function lastUsed(file, days) {
  const then = new Date(Date.now() - days * DAY_MS);
  fs.utimesSync(file, then, then);
}

describe("compiled maps on disk", () => {
  let userDir;
  beforeEach(() => (userDir = scratchFolder()));
  const keys = () => fs.readdirSync(path.dirname(cacheFile(userDir, "any"))).map((name) => name.split(".")[0]);

  it("count as missing if they are damaged in any way", async () => {
    const file = cacheFile(userDir, "a");
    await keepCompiled(file, MAP, false);
    assert.deepEqual(await readCompiled(file), MAP);
    const bytes = fs.readFileSync(file);
    const flipped = bytes.map((byte, index) => (index === 30 ? byte ^ 4 : byte));
    for (const damaged of ["", "{}", bytes.subarray(0, -1), flipped, Buffer.alloc(bytes.length)]) {
      fs.writeFileSync(file, damaged);
      assert.equal(await readCompiled(file), undefined);
    }
  });

  it("are done without where they cannot be written", async () => {
    fs.writeFileSync(path.join(userDir, ".esb"), "a file in the way");
    await keepCompiled(cacheFile(userDir, "a"), MAP, false);
    assert.equal(await readCompiled(cacheFile(userDir, "a")), undefined);
  });

  it("are removed when they have not been used for a month, unless they are deployed", async () => {
    await keepCompiled(cacheFile(userDir, "deployed"), MAP, false);
    for (const [key, days] of Object.entries({ deployed: 400, old: 40, recent: 20 })) {
      fs.appendFileSync(cacheFile(userDir, key), "");
      lastUsed(cacheFile(userDir, key), days);
    }
    await keepCompiled(cacheFile(userDir, "new"), MAP, false);
    assert.deepEqual(keys().sort(), ["deployed", "new", "recent"]);
  });
});
