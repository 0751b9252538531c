const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { slowDiskEnv } = require("../support/disk-faults.js");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { STRACE_OPTIONS, receiptsIn } = require("./syscalls.js");

const [SENDERS, EACH] = [24, 12];
const uncovered = (trace) => receiptsIn(trace).filter(({ sync }) => !sync);

describe("The system calls of a loaded Node-RED @full", () => {
  const received = [];
  let red, trace;

  before(async function () {
    this.timeout(300_000);
    const execPath = needProgram(this, "strace", "strace");
    needProgram(this, "cc", "build-essential");
    const file = path.join(scratchFolder(), "trace");
    red = new NodeRed({
      flows: [f.broker(), ...f.httpPort("in", {}, "out"), f.sendPort("out", {}, "ack"), f.acknowledge()],
      execPath,
      // With -D the child process is Node-RED itself, so that stopping it leaves nothing behind.
      execArgv: ["-D", ...STRACE_OPTIONS, "-o", file, process.execPath],
      // On a fast disk, a receipt that did not wait for the sync could come after it all the same.
      env: slowDiskEnv(10),
    });
    await red.start();
    const send = async (sender) => {
      for (const n of upTo(EACH)) received.push((await red.post("/in", { sender, n })).body.id);
    };
    await Promise.all(upTo(SENDERS).map(send));
    await red.stop();
    const ended = new RegExp(String.raw`^${red.child.pid} +\+\+\+ `, "m");
    await until(() => ended.test((trace = fs.readFileSync(file, "latin1"))), "the end of the trace");
  });
  after(() => red?.stop());

  it("show each receipt written to its socket only after the sync that covers its message", () => {
    const receipts = receiptsIn(trace);
    assert.deepEqual(receipts.map(({ id }) => id).toSorted(), received.toSorted());
    assert.deepEqual(uncovered(trace), []);
    assert.ok(new Set(receipts.map(({ sync }) => sync)).size < receipts.length, "no two messages shared a sync");
  });

  it("would show it if the log were not synced", () => {
    assert.equal(uncovered(trace.replaceAll(/(sync\(\d+<[^>]*)-wal>/g, "$1>")).length, SENDERS * EACH);
  });

  it("would show one receipt that was written while its sync was still going on", () => {
    const lines = trace.split("\n");
    const { id, sync } = receiptsIn(trace).at(-1);
    const at = lines.findIndex((line) => line.includes("<socket:") && line.includes(id));
    lines.splice(sync.ended, 0, ...lines.splice(at, 1));
    assert.deepEqual(uncovered(lines.join("\n")), [{ id, sync: undefined }]);
  });
});
