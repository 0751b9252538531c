const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");
const d = require("./support.js");

describeFlows(
  "An error by which the far service turns down a dialog",
  (red) => {
    const flow = () => [
      f.broker(),
      ...d.controls(),
      ...d.action("refuse", "end", { errorCode: 12, errorDescription: "Over the limit." }),
      ...d.service("A"),
      ...d.service("B"),
      ...f.sink("review"),
    ];

    /** It is suspended with its cause, and an operator can send it on to a port. */
    async function assertKept() {
      const [{ id, port }] = await red.messages({ state: "suspended", reason: "dialog-error" });
      const { failure } = await red.api(`messages/${id}`);
      assert.deepEqual([port, failure.detail], ["A", "Over the limit."]);
      assert.match(failure.description, /"B" ended the dialog with error 12/);
      await red.api("messages/resume", { ids: [id], to: "review" });
      await red.seen("review.out");
      await red.messages({ state: "queued,active,retrying,suspended" }, 0);
      assert.equal(red.probes["review.out"].length, 1);
      assert.match(red.probes["review.out"][0].payload, /<Code>12<\/Code>/);
      assert.equal(red.probes["A.got"], undefined);
    }

    it("is kept when the sender has ended without waiting for an answer", async () => {
      await red.reset(flow());
      await d.act(red, "end", d.on(await d.talk(red, "begin", "order")));
      const [{ esb }] = await red.seen("B.got", 2);
      await d.act(red, "refuse", d.on(esb.dialog));
      await assertKept();
    });

    it("is kept when the sender ends before it has read it", async () => {
      await red.reset(flow());
      await red.api("ports/A/pause", {});
      const ours = await d.talk(red, "begin", "order");
      await d.act(red, "refuse", d.on((await red.seen("B.got"))[0].esb.dialog));
      await red.messages({ port: "A" });
      await d.act(red, "end", d.on(ours));
      await assertKept();
    });
  },
  ["SQLite"],
);
