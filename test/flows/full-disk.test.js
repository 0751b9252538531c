const assert = require("node:assert/strict");
const { faultyDisk } = require("../support/disk-faults.js");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");

describe("A disk that is completely full at once", () => {
  let red;
  after(() => red?.stop());

  it("raises a disk notice, although nothing can be written @full", async function () {
    needProgram(this, "cc", "build-essential");
    const disk = faultyDisk();
    const flows = [
      f.broker({ path: `${disk.folder}/esb.sqlite` }),
      f.sendPort("out", {}, "seen"),
      f.probe("seen", "hold"),
      f.func("hold", `if (msg.payload === 2) await new Promise((go) => flow.set("go", go)); return msg`, "ack"),
      f.acknowledge(),
      f.func("go", `flow.get("go")()`),
      f.deadLetter("letters", {}, [], "notices"),
      f.probe("notices"),
    ];
    red = await NodeRed.start({ flows, env: disk.env });
    red.send("out", { payload: 1 }, { payload: 2 });
    await red.messages({ state: "done" });
    await red.seenAtRest("seen", 2, { active: 1 });
    disk.set("full");
    red.send("go", {});
    const [{ topic, payload }] = await red.seen("notices");
    assert.deepEqual([topic, payload.port, payload.count, payload.ids], ["disk", undefined, 1, []]);
    assert.match(payload.description, /disk is nearly full/);
    disk.set("healthy");
    await red.messagesAtRest({ state: "done" }, 2);
    assert.equal(red.probes.seen.length, 2);
  });
});
