const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");
const d = require("./support.js");

const { act, begin, on, story } = d;

describeFlows("Contracts and message types", (red) => {
  const messageTypes = [
    { name: "Ping", validation: "empty" },
    { name: "Report", validation: "xml" },
    { name: "Amount", validation: "schema", schema: "amount.json" },
    { name: "Lost", validation: "schema", schema: "missing.json" },
  ];
  const messages = [
    ...messageTypes.map(({ name }) => ({ type: name, sentBy: "initiator" })),
    { type: "Verdict", sentBy: "target" },
  ];
  const open = (accepted = ["Expenses"]) => {
    fs.writeFileSync(red.path("amount.json"), JSON.stringify({ type: "object", required: ["amount"] }));
    return red.reset([
      f.broker({ messageTypes, contracts: [{ name: "Expenses", messages }] }),
      ...d.controls({ contract: "Expenses" }),
      ...messages.flatMap(({ type }) => d.action(type, "send", { messageType: type })),
      ...d.service("A"),
      ...d.service("B", { contracts: accepted }),
    ]);
  };

  it("lets each side send only its own types", async () => {
    await open();
    const ours = await begin(red);
    for (const id of ["Verdict", "send"])
      assert.match((await act(red, id, on(ours)))[0].error.message, /does not let the initiator send/);
    await act(red, "Ping", on(ours));
    const [{ esb }] = await red.seen("B.got");
    assert.deepEqual([esb.type, esb.properties.MessageType], ["Ping", "Ping"]);
    assert.match((await act(red, "Ping", on(esb.dialog)))[0].error.message, /does not let the target send/);
    await act(red, "Verdict", on(esb.dialog, "yes"));
    assert.deepEqual(story(await red.seen("A.got")), ["yes"]);
  });

  it("answers error -8408 for a contract that the target does not accept", async () => {
    await open(["DEFAULT"]);
    await act(red, "Ping", on(await begin(red)));
    assert.deepEqual(story(await red.seen("A.got")), ["Error -8408"]);
    await red.messages({ state: "suspended", reason: "dialog-error" });
    assert.equal((await d.openDialogs(red)).length, 1);
  });

  for (const [type, good, bad] of [
    ["Ping", "", "something"],
    ["Report", "<report/>", "<report>"],
    ["Amount", { amount: 1 }, {}],
  ]) {
    it(`delivers a good ${type}, and gives the sender error -9615 for a bad one`, async () => {
      await open();
      await red.api("ports/transmission/pause", {});
      const ours = await begin(red);
      await act(red, type, on(ours, good), on(ours, bad), on(ours, good));
      await red.api("ports/transmission/start", {});
      assert.deepEqual(story(await red.seen("A.got")), ["Error -9615"]);
      await red.messages({ kind: "transmission", state: "suspended" }, 2);
      await red.seen("B.got");
      await act(red, "end", on(ours));
      assert.deepEqual(story(await red.seen("B.got", 2)), [good, "Error -9615"]);
    });
  }

  it("leaves a message with its sender while its schema cannot be read", async () => {
    await open();
    await red.logged(/schema of message type "Lost" cannot be used/);
    await act(red, "Lost", on(await begin(red), {}));
    const [{ failure }] = await red.messages({ state: "retrying" });
    assert.match(failure.description, /"Lost" cannot be used/);
  });
});
