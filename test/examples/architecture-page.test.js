const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");

const root = path.join(__dirname, "../..");

describe("The page on the architecture", () => {
  it("names only files and folders that exist", () => {
    const page = fs.readFileSync(path.join(root, "docs/architecture.md"), "utf8");
    const layers = fs.readdirSync(path.join(root, "nodes"));
    const named = [...page.matchAll(/`([\w/-]+(?:\.ts|\.js|\.sql|\/))`/g)].map(([, name]) => name);
    // A folder that starts with no layer's name is one of the user's.
    const sources = named.filter((name) => !name.endsWith("/") || layers.includes(name.split("/")[0]));
    const exists = (name) => ["nodes", "."].some((base) => fs.existsSync(path.join(root, base, name)));
    assert.ok(sources.length >= 10);
    assert.deepEqual(
      sources.filter((name) => !exists(name)),
      [],
    );
  });
});
