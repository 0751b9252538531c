// Real mounts, in a mount namespace that only this Node-RED has.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { QUICK_START } = require("./support.js");

describe("A file port whose share is not mounted @full", () => {
  let red, share, point;

  beforeEach(async function () {
    const execPath = needProgram(this, "unshare", "util-linux");
    [share, point] = [scratchFolder(), path.join(fs.realpathSync(scratchFolder()), "the share")];
    fs.mkdirSync(point);
    if (spawnSync(execPath, ["-rm", "mount", "--bind", share, point]).status !== 0) {
      console.log("      skipped: this system does not allow a private mount");
      this.skip();
    }
    const port = f.sendPort("out", { transport: "file", folder: path.join(point, "out"), retryRule: "patient" });
    const flows = [f.broker({ retryRules: [{ name: "patient", retries: 1000, interval: 0.05 }] }), port];
    red = await NodeRed.start({ ...QUICK_START, flows, execPath, execArgv: ["-rm", process.execPath] });
  });
  afterEach(() => red?.stop());

  const inside = (...command) =>
    execFileSync("nsenter", ["-t", red.child.pid, "-U", "-m", "--preserve-credentials", ...command]);
  const mount = () => inside("mount", "--bind", share, point);
  const received = (root) =>
    fs
      .readdirSync(path.join(root, "out"))
      .map((name) => fs.readFileSync(path.join(root, "out", name), "utf8"))
      .sort();

  async function deliver(payload, done) {
    red.send("out", { payload });
    await red.messagesAtRest({ state: "done" }, done);
  }

  /** Gives the failure's description. */
  async function assertWaits(payload) {
    red.send("out", { payload });
    const { failure } = await until(async () => {
      const [newest] = (await red.api("messages?limit=1")).messages;
      return ((newest.state === "retrying" && newest.attempts > 1) || fs.readdirSync(point).length > 0) && newest;
    });
    assert.deepEqual(fs.readdirSync(point), []);
    assert.ok(failure.description.startsWith(`${point} is not mounted`), failure.description);
    return failure.description;
  }

  it("retries until it is back, also after a restart", async () => {
    mount();
    await deliver("a", 1);
    inside("umount", point);
    await assertWaits("b");
    mount();
    await red.messages({ state: "done" }, 2);

    await red.stop();
    await red.start();
    await assertWaits("c");
    mount();
    await red.messagesAtRest({ state: "done" }, 3);
    assert.deepEqual([received(share), fs.readdirSync(point)], [["a", "b", "c"], []]);
  });

  it("writes to the local disk once someone has done what the failure says", async () => {
    mount();
    await deliver("a", 1);
    inside("umount", point);
    fs.rmSync(/delete (.+)\.$/.exec(await assertWaits("b"))[1]);
    await red.messagesAtRest({ state: "done" }, 2);
    assert.deepEqual([received(share), received(point)], [["a"], ["b"]]);
  });

  it("writes to a share that is now mounted on the folder itself", async () => {
    mount();
    await deliver("a", 1);
    inside("umount", point);
    fs.mkdirSync(path.join(point, "out"));
    const other = scratchFolder();
    fs.mkdirSync(path.join(other, "out"));
    inside("mount", "--bind", path.join(other, "out"), path.join(point, "out"));
    await deliver("b", 2);
    assert.deepEqual([received(other), received(point)], [["b"], []]);
  });

  it("waits with its first file for a mount that /etc/fstab lists", async function () {
    if (!fs.existsSync("/etc/fstab")) this.skip();
    const table = path.join(scratchFolder(), "fstab");
    fs.writeFileSync(table, `# shares\n${share} ${point.replace(" ", "\\040")} none bind,nofail 0 0\n`);
    inside("mount", "--bind", table, "/etc/fstab");
    await assertWaits("a");
    mount();
    await red.messagesAtRest({ state: "done" });
    assert.deepEqual(received(share), ["a"]);
  });
});
