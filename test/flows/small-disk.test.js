// A real file system that really fills up: a tmpfs in a mount namespace that only this Node-RED has.
const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { sorted, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { QUICK_START } = require("./support.js");

const MIB = 1024 * 1024;
const SIZE = 48 * MIB;
const PADDING = "x".repeat(80_000);

describe("A store on a small disk @full", function () {
  this.timeout(300_000);
  let red, filler, accepted;

  beforeEach(async function () {
    const execPath = needProgram(this, "unshare", "util-linux");
    const folder = scratchFolder();
    const mounted = ["-rm", "sh", "-c", `mount -t tmpfs -o size=${SIZE} tmpfs "$0" && exec "$@"`, folder];
    if (spawnSync(execPath, [...mounted, "true"]).status !== 0) {
      console.log("      skipped: this system does not allow a private mount");
      this.skip();
    }
    const flows = [
      f.broker({ path: `${folder}/esb.sqlite` }),
      ...f.httpPort("in", {}, ["a", "b"]),
      ...["a", "b"].flatMap((name) => [
        f.sendPort(name, {}, `${name}.number`),
        f.func(`${name}.number`, "msg.payload = msg.payload.n; return msg", `${name}.out`),
        f.probe(`${name}.out`, "ack"),
      ]),
      f.acknowledge(),
      f.deadLetter("letters", {}, [], "notices"),
      f.probe("notices"),
    ];
    red = await NodeRed.start({ ...QUICK_START, flows, execPath, execArgv: [...mounted, process.execPath] });
    filler = `/proc/${red.child.pid}/root${folder}/filler`;
    accepted = 0;
    await red.status("in", /^ready$/);
  });
  afterEach(() => red?.stop());

  async function post() {
    const { status } = await red.post("/in", { n: accepted, padding: PADDING });
    if (status === 202) accepted++;
    else assert.equal(status, 503);
    return status === 202;
  }

  async function postUntilRefused() {
    while (await post()) assert.ok(accepted * PADDING.length < SIZE, "more was accepted than the disk holds");
    assert.equal((await red.seen("notices"))[0].topic, "disk");
  }

  async function assertRecovers() {
    await until(post, "a message to be accepted again", 60_000);
    for (const probe of ["a.out", "b.out"]) {
      assert.deepEqual(sorted((await red.seenAtRest(probe, accepted)).map(({ payload }) => payload)), upTo(accepted));
    }
  }

  for (const [backlog, port] of [
    ["at a send port", "a"],
    ["that has still to be fanned out", "in"],
  ]) {
    it(`delivers a backlog ${backlog}, which has filled it, and then accepts messages again`, async () => {
      await red.api(`ports/${port}/pause`, {});
      await postUntilRefused();
      await red.api(`ports/${port}/start`, {});
      await assertRecovers();
    });
  }

  it("recovers by itself after another program has taken the last byte", async () => {
    while (accepted < 10) assert.ok(await post());
    assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(SIZE)), { code: "ENOSPC" });
    await postUntilRefused();
    fs.rmSync(filler);
    await assertRecovers();
  });
});
