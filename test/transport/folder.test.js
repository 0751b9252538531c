const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { mock } = require("node:test");
const { watchFolder } = require("../../dist/transport/folder");
const f = require("../support/flows");
const { NodeRed } = require("../support/node-red");
const { scratchFolder } = require("../support/scratch");
const { until } = require("../support/wait");
const { systemError } = require("./delivery");

describe("the folder source", () => {
  const watchers = [];
  let userDir, folder, listings;
  beforeEach(() => {
    userDir = scratchFolder();
    folder = path.join(userDir, "in");
    fs.mkdirSync(folder);
    listings = mock.method(fs.promises, "readdir").mock;
  });
  afterEach(async () => {
    await Promise.all(watchers.splice(0).map((watcher) => watcher.close()));
    mock.restoreAll();
  });

  function watch(settings, { onStore, ...host } = {}) {
    const seen = { stored: [], forgotten: [], warnings: [], problems: [] };
    const watcher = watchFolder(
      { folder: "in", pattern: "*", settle: 0, ...settings },
      {
        userDir,
        maxBytes: 1000,
        async store(file) {
          await onStore?.(file);
          seen.stored.push({ ...file, text: String(file.bytes) });
        },
        forget: async (key) => void seen.forgotten.push(key),
        warn: (text) => seen.warnings.push(text),
        problem: (text) => seen.problems.push(text),
        ...host,
      },
    );
    watchers.push(watcher);
    return { ...watcher, ...seen, all: (part) => seen.stored.map((file) => file[part]) };
  }

  function drop(name, text = name, modified) {
    fs.writeFileSync(path.join(folder, name), text);
    if (modified) fs.utimesSync(path.join(folder, name), modified, modified);
  }

  const left = () => fs.readdirSync(folder).sort();

  /** Waits until a scan that began after this call has ended. */
  function wholeScan() {
    const wanted = listings.callCount() + 2;
    return until(() => listings.callCount() >= wanted);
  }

  it("stores a file, then removes it, then forgets its key", async () => {
    drop("a.xml", "<a/>");
    const steps = [];
    const source = watch(
      {},
      { onStore: () => steps.push(["store", left()]), forget: async (key) => steps.push([key, left()]) },
    );
    await until(() => steps.length === 2);
    const [{ name, path: file, text, key }] = source.stored;
    assert.deepEqual([name, file, text], ["a.xml", path.join(folder, "a.xml"), "<a/>"]);
    assert.deepEqual(steps, [
      ["store", ["a.xml"]],
      [key, []],
    ]);
  });

  it("goes past a file that proves too large only as it is stored, says why once, and takes it when it fits", async () => {
    drop("full", "x".repeat(2 ** 20), 1);
    drop("next");
    const port = f.receivePort("in", { source: "folder", folder, settle: 0 }, "ack");
    const red = await NodeRed.start({ flows: [f.broker({ maxMessageSize: 1 }), port, f.acknowledge()] });
    watchers.push({ close: () => red.stop() });
    await until(() => !left().includes("next"));
    drop("last");
    await until(() => !left().includes("last"));
    assert.deepEqual(left(), ["full"]);
    assert.equal(red.log.match(/"full" is refused .*maxMessageSize/g)?.length, 1);
    drop("full", "smaller");
    await red.messages({ state: "done" }, 3);
  });

  it("does not offer a refused file again while it stays the same", async () => {
    drop("a");
    const store = mock.fn(async () => ({ refusal: "No." }));
    watch({}, { store });
    await wholeScan();
    await wholeScan();
    assert.deepEqual([store.mock.callCount(), left()], [1, ["a"]]);
  });

  it("takes a file that is written with a pause as one whole message", async () => {
    let now = 0;
    mock.method(performance, "now", () => now);
    drop("a.json", '{"a":', 1);
    const source = watch({ settle: 2 });
    await wholeScan();
    now = 1900;
    fs.appendFileSync(path.join(folder, "a.json"), "1}");
    await wholeScan();
    now = 3800;
    await wholeScan();
    assert.deepEqual(source.stored, []);
    now = 3900;
    await until(() => left().length === 0);
    assert.deepEqual(source.all("text"), ['{"a":1}']);
  });

  it("stores the oldest first, then by name, several at once", async () => {
    const names = Array.from({ length: 200 }, (_, n) => String(n).padStart(3, "0"));
    for (const name of names) drop(name, name, name < "100" ? 2000 : 1000);
    const called = [];
    const onStore = ({ name }) => called.push(name) && until(() => called.length > 1);
    watch({}, { onStore });
    await until(() => left().length === 0);
    assert.deepEqual(called, [...names.slice(100), ...names.slice(0, 100)]);
  });

  it("takes only visible plain files that fit the mask, in any case", async () => {
    const skipped = [".hidden.xml", ".esb-0.tmp", "~$lock.xml", "a.xml.part", "axml", "r(12).csv"];
    for (const name of [...skipped, "A.XML", "r(1).csv"]) drop(name);
    fs.mkdirSync(path.join(folder, "folder.xml"));
    fs.symlinkSync(path.join(folder, "axml"), path.join(folder, "link.xml"));
    const source = watch({ pattern: "*.xml; r(?).csv; *.tmp" });
    await wholeScan();
    assert.deepEqual(source.all("name").sort(), ["A.XML", "r(1).csv"]);
    assert.deepEqual(left(), [...skipped, "folder.xml", "link.xml"].sort());
  });

  it("leaves an unfinished upload alone, unless a mask names its ending", async () => {
    const unfinished = ["filepart", "PART", "partial", "crdownload"].map((ending) => `x.csv.${ending}`);
    for (const name of [...unfinished, "x.tmp", "keep.tmp", "x.partner"]) drop(name);
    const source = watch({ pattern: "*; *.*; x.csv.*; keep*.TMP" });
    await wholeScan();
    assert.deepEqual(source.all("name").sort(), ["keep.tmp", "x.partner"]);
    fs.renameSync(path.join(folder, unfinished[0]), path.join(folder, "x.csv"));
    await until(() => source.all("name").includes("x.csv"));
  });

  it("takes a file whose name is not UTF-8", async function () {
    if (process.platform !== "linux") this.skip();
    fs.writeFileSync(Buffer.concat([Buffer.from(`${folder}/`), Buffer.from("Zoë", "latin1")]), "x");
    const source = watch();
    await until(() => left().length === 0);
    assert.deepEqual(source.all("text"), ["x"]);
  });

  it("gives a file the same key after a restart and by another path, and a new key when it is dropped again", async () => {
    drop("a", "same", 1000);
    const keys = [];
    const crashing = watch({}, { onStore: ({ key }) => keys.push(key) && assert.fail("the answer is lost") });
    await until(() => keys.length > 0);
    await crashing.close();
    fs.symlinkSync(folder, path.join(userDir, "mount"));
    const source = watch({ folder: "mount" });
    await wholeScan();
    drop("a", "same", 1000);
    await until(() => source.stored.length === 2);
    assert.equal(source.stored[0].key, keys[0]);
    assert.notEqual(source.stored[1].key, keys[0]);
  });

  it("keeps files while the store is away, with one warning", async () => {
    for (const name of ["a", "b"]) drop(name);
    let away = true;
    const source = watch({}, { onStore: () => assert.ok(!away) });
    await wholeScan();
    assert.deepEqual(left(), ["a", "b"]);
    away = false;
    await until(() => left().length === 0);
    assert.deepEqual([source.all("name"), source.warnings.length], [["a", "b"], 1]);
  });

  it("does not remove what was written while the store worked", async () => {
    drop("a", "old");
    const source = watch({}, { onStore: ({ bytes }) => String(bytes) === "old" && drop("a", "newer") });
    await until(() => source.forgotten.length === 2);
    assert.deepEqual([source.all("text"), left()], [["old", "newer"], []]);
  });

  it("leaves an oversized, an unreadable and an unremovable file with one warning each, and takes them when it can", async () => {
    drop("large", "x".repeat(1001));
    for (const name of ["locked", "stuck", "good"]) drop(name);
    // Permissions do not bind root, so the refusals are injected.
    const refusals = Object.entries({ open: "locked", unlink: "stuck" }).map(([call, name]) => {
      const real = fs.promises[call];
      return mock.method(fs.promises, call, (file, ...rest) =>
        String(file).endsWith(name) ? Promise.reject(systemError("EACCES")) : real(file, ...rest),
      );
    });
    const source = watch();
    await wholeScan();
    await wholeScan();
    assert.deepEqual([left(), source.forgotten.length], [["large", "locked", "stuck"], 1]);
    for (const refusal of refusals) refusal.mock.restore();
    fs.chmodSync(path.join(folder, "stuck"), 0o600);
    await until(() => source.forgotten.length === 3);
    assert.deepEqual(source.all("name").sort(), ["good", "locked", "stuck"]);
    assert.equal(source.warnings.length, 3);
    assert.match(
      source.warnings.join(),
      /"large" has 1001 bytes.*"locked" cannot be read.*"stuck" is stored but cannot be removed/,
    );
  });

  it("keeps the key of a file whose share goes away before it is removed", async () => {
    drop("a");
    const unmount = () => {
      fs.renameSync(folder, path.join(userDir, "away"));
      fs.mkdirSync(folder);
    };
    const source = watch({}, { onStore: unmount });
    await wholeScan();
    assert.deepEqual([source.all("name"), source.forgotten], [["a"], []]);
  });

  it("forgets a key later if it cannot at once", async () => {
    drop("a");
    const keys = [];
    const source = watch({}, { forget: async (key) => assert.ok(keys.push(key) > 3) });
    await until(() => keys.length === 4);
    assert.deepEqual([...new Set(keys)], source.all("key"));
  });

  it("reports a missing folder once, and recovers by itself", async () => {
    fs.rmdirSync(folder);
    const source = watch({ settle: 0.1 });
    await wholeScan();
    fs.mkdirSync(folder);
    drop("a");
    await until(() => source.stored.length === 1);
    assert.deepEqual(source.problems, [`The folder ${folder} does not exist.`, undefined]);
  });

  it("finishes the files in hand when it closes, and starts no more", async () => {
    for (let n = 0; n < 100; n++) drop(String(n));
    const closing = await new Promise((resolve) => {
      const source = watch({}, { onStore: () => resolve({ source, done: source.close() }) });
    });
    await closing.done;
    assert.ok(left().length > 0);
    assert.equal(closing.source.stored.length + left().length, 100);
  });

  it("names the wrong setting", () => {
    assert.throws(() => watch({ folder: "." }), { setting: "folder" });
    assert.throws(() => watch({ pattern: "sub/*.xml" }), { setting: "pattern" });
  });
});
