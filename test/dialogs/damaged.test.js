const assert = require("node:assert/strict");
const Database = require("better-sqlite3");
const f = require("../support/flows.js");
const { numbered, payloads } = require("../support/suite.js");
const d = require("./support.js");

describe("A message whose stored record is damaged", () => {
  const [red] = d.useSites("plant");

  /** Has the paused port take three messages, and starts it with the second one damaged. Gives that one. */
  async function damageSecond(port, hex, send) {
    await red.api(`ports/${port}/pause`, {});
    await send();
    const [, { id }] = await red.messages({ port, state: "queued" }, 3);
    const db = new Database(red.path(red.broker.path));
    db.prepare("UPDATE messages SET meta = ? WHERE id = ?").run(Buffer.from(hex, "hex"), id);
    db.close();
    await red.api(`ports/${port}/start`, {});
    const [suspended] = await red.messagesAtRest({ state: "suspended" });
    assert.deepEqual([suspended.id, suspended.failure.reason, suspended.resumable], [id, "poison", false]);
    return id;
  }

  for (const [what, hex] of Object.entries({ "is cut short": "85a4", "is nothing": "c0", "lacks its parts": "80" })) {
    it(`is suspended alone, and can be read and resubmitted, if the record ${what}`, async () => {
      await red.open({ listen: false }, f.sink("out", { concurrency: 1 }));
      const id = await damageSecond("out", hex, () => red.send("out", ...numbered(3)));
      assert.deepEqual(payloads(await red.seenAtRest("out.out", 2)), [0, 2]);
      for (const part of ["", "/trace", "/content"]) await red.api(`messages/${id}${part}`);
      await red.api(`messages/${id}/resubmit`, {});
      assert.deepEqual(payloads(await red.seenAtRest("out.out", 3)), [0, 2, 1]);
    });
  }

  it("holds its dialog back, which goes on once it is terminated", async () => {
    await red.open({ listen: false }, d.controls(), d.service("A"), d.service("B"));
    const ref = await d.begin(red);
    const id = await damageSecond("transmission", "85a4", () => d.say(red, ref, 0, 1, 2));
    assert.deepEqual(d.story(await red.seenAtRest("B.got")), [0]);
    await red.api("messages/terminate", { ids: [id] });
    assert.deepEqual(d.story(await red.seenAtRest("B.got", 2)), [0, 2]);
  });
});
