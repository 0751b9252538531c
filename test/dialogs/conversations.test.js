const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, payloads, sorted, upTo } = require("../support/suite.js");
const d = require("./support.js");

const { act, begin, on, say, story, talk } = d;

describeFlows("Dialogs in one broker", (red) => {
  const pair = (more = [], { broker, a, b, begin: settings } = {}) => [
    f.broker(broker),
    ...d.controls(settings),
    ...d.service("A", a),
    ...d.service("B", b),
    ...more,
  ];
  const farSide = async () => (await red.seen("B.got"))[0].esb.dialog;
  const pause = (name) => red.api(`ports/${name}/pause`, {});
  const start = (name) => red.api(`ports/${name}/start`, {});

  it("carries whole messages both ways, in order, and ends on both sides", async () => {
    await red.reset(pair());
    const ours = await begin(red);
    const whole = { ...on(ours, new Map([[1, Buffer.from("x")]])), topic: "first", at: new Date(5) };
    await act(red, "send", whole, ...upTo(200).map((n) => on(ours, n)));
    const [first, ...rest] = await red.seen("B.got", 201);
    assert.deepEqual(
      [first.payload, first.topic, first.at, first.esb.type],
      [whole.payload, "first", whole.at, "DEFAULT"],
    );
    assert.deepEqual(payloads(rest), upTo(200));

    const theirs = first.esb.dialog;
    assert.deepEqual([theirs.id, theirs.service, theirs.farService, theirs.contract], [ours.id, "B", "A", "DEFAULT"]);
    assert.ok(theirs.handle !== ours.handle && theirs.group !== ours.group);
    await say(red, theirs, "reply");
    await act(red, "end", on(theirs));
    const got = await red.seen("A.got", 2);
    assert.deepEqual(story(got), ["reply", "EndDialog"]);
    assert.deepEqual([got[0].esb.dialog, got[1].esb.type, got[1].payload], [ours, `${d.SYSTEM}EndDialog`, ""]);
    assert.match((await say(red, ours, "late"))[0].error.message, /the far side has ended it/);
    await act(red, "end", on(ours));
    await d.allEnded(red);
    await red.seenAtRest("B.got", 201);
  });

  it("keeps the order of a port's runs that each send and set a timer", async () => {
    await red.reset(
      pair([
        f.receivePort("in", {}, "each send"),
        d.dialog("each send", "send", {}, "each timer"),
        d.dialog("each timer", "timer", { seconds: 3600 }),
      ]),
    );
    const ref = await begin(red);
    await pause("in");
    red.send("in", ...upTo(200).map((n) => on(ref, n)));
    await red.messages({ port: "in", state: "queued" }, 200);
    await start("in");
    assert.deepEqual(payloads(await red.seenAtRest("B.got", 200)), upTo(200));
  });

  it("keeps the order of a port's runs that each set a timer and reach an ordered port", async () => {
    await red.reset(
      pair([
        f.receivePort("in", {}, "each timer"),
        d.dialog("each timer", "timer", { seconds: 3600 }, "out"),
        ...f.sink("out", { ordered: true }),
      ]),
    );
    const ref = await begin(red);
    await pause("in");
    red.send("in", ...upTo(100).map((n) => on(ref, n)));
    await red.messages({ port: "in", state: "queued" }, 100);
    await start("in");
    assert.deepEqual(payloads(await red.seenAtRest("out.out", 100)), upTo(100));
  });

  it("lists open dialogs a page at a time", async () => {
    await red.reset(pair([], { begin: { lifetime: 3600 } }));
    const refs = [await begin(red), await begin(red), await begin(red)];
    const first = await red.api("dialogs?limit=2");
    const second = await red.api(`dialogs?limit=2&after=${first.next}`);
    const { createdAt, expiresAt, ...rest } = first.dialogs[0];
    assert.deepEqual(rest, { ...refs[0], role: "initiator", state: "open" });
    assert.equal(Date.parse(expiresAt) - Date.parse(createdAt), 3_600_000);
    assert.deepEqual([second.dialogs.map(({ id }) => id), second.next], [[refs[2].id], null]);
  });

  it("commits a run's begin, send and end together, or none of them", async () => {
    await red.reset([
      f.broker(),
      ...d.service("A"),
      ...d.service("B", { system: false }),
      f.receivePort("in", {}, "begin"),
      d.dialog("begin", "begin", { fromService: "A", toService: "B" }, "send"),
      d.dialog("send", "send", {}, "end"),
      d.dialog("end", "end", {}, "check"),
      f.func("check", "if (msg.payload === 'bad') throw new Error('no')"),
    ]);
    red.send("in", { payload: "bad" }, { payload: "good" });
    await red.messages({ port: "in", state: "suspended" });
    await red.messages({ port: "B", state: "done" }, 2);
    await d.allEnded(red);
    assert.deepEqual(story(await red.seenAtRest("B.got")), ["good"]);
    const { messages } = await red.api("messages?kind=transmission");
    assert.equal(messages.filter(({ type }) => type === "DEFAULT").length, 1);
  });

  it("keeps the order of runs that share a dialog, and of a conversation longer than any loop of ports", async () => {
    await red.reset([
      f.broker(),
      ...d.controls(),
      f.receivePort("in", {}, "pass"),
      d.dialog("pass", "send"),
      d.servicePort("A", {}, "pass"),
      d.servicePort("B", {}, "B.got"),
      f.probe("B.got", "count"),
      f.func("count", "return msg.payload-- > 1000 ? [msg] : [null, msg]", "pass", "ack"),
      f.acknowledge(),
    ]);
    const ref = await begin(red);
    red.send("in", ...upTo(150).map((n) => on(ref, n)), on(ref, 1060));
    assert.deepEqual(payloads(await red.seenAtRest("B.got", 211)), [...upTo(150), ...upTo(61).map((n) => 1060 - n)]);
  });

  it("gives a timer first, then an error, then the rest, and raises a catchable error on a send", async () => {
    const refuse = d.action("refuse", "end", { errorCode: 12, errorDescription: "Over <budget> & late" });
    await red.reset(pair([...refuse, ...d.action("timer", "timer", { seconds: 0 })]));
    await pause("A");
    const ours = await talk(red, "begin", "report");
    await say(red, await farSide(), "one", "two");
    await act(red, "refuse", on(await farSide()));
    await red.messages({ port: "A" }, 3);
    await act(red, "timer", on(ours));
    await red.messages({ port: "A" }, 4);
    const [{ error }] = await say(red, ours, "more");
    assert.deepEqual([error.code, /error 12/.test(error.message)], ["dialog-error", true]);
    await start("A");
    const got = await red.seenAtRest("A.got", 4);
    assert.deepEqual(story(got), ["DialogTimer", "Error 12", "one", "two"]);
    assert.equal(got[1].esb.failure.description, "Over <budget> & late");
    assert.equal(
      got[1].payload,
      '<Error xmlns="https://schemas.microsoft.com/SQL/ServiceBroker"><Code>12</Code><Description>Over &lt;budget&gt; &amp; late</Description></Error>',
    );
    assert.deepEqual(story(red.probes["B.got"]), ["report"]);
  });

  it("has one timer a side, which is replaced, ends with its side and survives a crash", async () => {
    await red.reset(
      pair([...d.action("soon", "timer", { seconds: 1.5 }), ...d.action("late", "timer", { seconds: 3600 })]),
    );
    const [replaced, ended, kept] = [await begin(red), await begin(red), await begin(red)];
    await pause("timers");
    await act(red, "soon", on(replaced), on(ended));
    await act(red, "late", on(replaced), on(kept));
    await act(red, "end", on(ended));
    await act(red, "soon", on(kept));
    await red.kill();
    await red.start();
    await start("timers");
    await red.messages({ port: "A", state: "done" });
    await red.messagesAtRest({ kind: "timers" }, 1, { dueWithin: 1500 });
    assert.deepEqual(
      red.probes["A.got"].map(({ esb }) => [esb.dialog.id, esb.type]),
      [[kept.id, `${d.SYSTEM}DialogTimer`]],
    );
  });

  it("gives both sides error -8489 when the lifetime ends", async () => {
    await red.reset(pair([], { begin: { lifetime: 3 } }));
    const ours = await talk(red, "begin", "hello");
    assert.deepEqual(story(await red.seen("A.got")), ["Error -8489"]);
    assert.deepEqual(story(await red.seenAtRest("B.got", 2)), ["hello", "Error -8489"]);
    await act(red, "end", on(ours), on(await farSide()));
    await d.allEnded(red);
  });

  it("suspends what was still delayed when the lifetime ends, and lets it be moved to a port", async () => {
    await red.reset(pair(f.sink("out"), { begin: { lifetime: 2, toService: "Nowhere" } }));
    await act(red, "end", on(await talk(red, "begin", 1, 2)));
    await red.messages({ state: "suspended", reason: "dialog-error" }, 2);
    await d.allEnded(red);
    await red.api("messages/resume", { where: { reason: "dialog-error" }, to: "out" });
    assert.deepEqual(payloads(await red.seenAtRest("out.out", 2)).toSorted(), [1, 2]);
  });

  it("delays messages, visibly, until their service is deployed", async () => {
    const flow = [
      f.broker(),
      ...d.controls(),
      ...d.service("A"),
      d.table("outgoing", [d.LOCAL], "notices"),
      f.probe("notices"),
    ];
    await red.reset(flow);
    await talk(red, "begin", 1, 2);
    const [{ failure }] = await red.messages({ kind: "transmission", state: "retrying", reason: "no-route" });
    assert.match(failure.description, /"B" is not in this broker/);
    assert.equal((await red.seen("notices"))[0].topic, "delayed");
    await red.deploy([...flow, ...d.service("B")], "nodes");
    assert.deepEqual(payloads(await red.seenAtRest("B.got", 2)), [1, 2]);
  });

  it("runs one message of a group at a time, and other groups beside it", async () => {
    const hold = `const busy = flow.get("busy") ?? new Set(); flow.set("busy", busy);
      const { group } = msg.esb.dialog;
      msg.clash = busy.has(group); busy.add(group); msg.beside = busy.size;
      await new Promise((resolve) => setTimeout(resolve, 20));
      busy.delete(group); return msg`;
    await red.reset([
      f.broker(),
      ...d.controls(),
      ...d.action("related", "begin", { fromService: "A", toService: "B", related: true }),
      d.servicePort("A", {}, "hold"),
      f.func("hold", hold, "A.got"),
      f.probe("A.got", "ack"),
      f.acknowledge(),
      d.servicePort("B", {}, "echo"),
      d.dialog("echo", "send"),
    ]);
    await pause("A");
    const first = await begin(red);
    const refs = [first, await begin(red, "related", on(first)), await begin(red)];
    assert.deepEqual(
      refs.map(({ group }) => group === first.group),
      [true, true, false],
    );
    for (const ref of refs) await say(red, ref, 1, 2, 3);
    await red.messages({ port: "A" }, 9);
    await start("A");
    const got = await red.seen("A.got", 9);
    assert.deepEqual([got.some(({ clash }) => clash), Math.max(...got.map(({ beside }) => beside))], [false, 2]);
  });

  const choosy = () => [
    f.broker(),
    ...d.controls(),
    ...d.action("cleanup", "end", { cleanup: true }),
    ...d.service("A"),
    d.servicePort("B", {}, "check", "check"),
    f.func("check", "if (msg.payload === 'bad' && !msg.esb.context.ok) throw new Error('no'); return msg", "B.got"),
    f.probe("B.got", "ack"),
    f.acknowledge(),
  ];

  it("holds back the later messages of a suspended one's dialog, and no others", async () => {
    await red.reset(choosy());
    await talk(red, "begin", "bad", "behind");
    const [{ id }] = await red.messages({ state: "suspended" });
    await talk(red, "begin", "other");
    assert.deepEqual(payloads(await red.seenAtRest("B.got")), ["other"]);
    await red.api("messages/terminate", { ids: [id] });
    assert.deepEqual(payloads(await red.seenAtRest("B.got", 2)), ["other", "behind"]);
  });

  it("suspends what is unread when its side ends, also behind a suspended message", async () => {
    await red.reset(choosy());
    await talk(red, "begin", "read", "bad", "unread");
    await red.messages({ state: "suspended" });
    await red.messages({ port: "B" }, 3);
    await act(red, "end", on(await farSide()));
    await red.messagesAtRest({ port: "B", state: "suspended", reason: "dialog-error" });
  });

  it("suspends what is unread when a run ends its side", async () => {
    await red.reset([
      f.broker(),
      ...d.controls(),
      ...d.service("A"),
      d.servicePort("B", {}, "stop"),
      d.dialog("stop", "end"),
    ]);
    await pause("B");
    await talk(red, "begin", 1, 2, 3);
    await red.messages({ port: "B" }, 3);
    await start("B");
    await red.messages({ port: "B", state: "suspended", reason: "dialog-error" }, 2);
    assert.deepEqual(story(await red.seenAtRest("A.got")), ["EndDialog"]);
  });

  it("cleans up: terminates the messages, forgets the dialog and tells no one", async () => {
    await red.reset(choosy());
    const ours = await talk(red, "begin", "read", "bad", "unread");
    await red.messages({ state: "suspended" });
    await red.messages({ port: "B" }, 3);
    await act(red, "cleanup", on(await farSide()));
    await red.messagesAtRest({ port: "B", state: "terminated" }, 2);
    assert.deepEqual(
      (await d.openDialogs(red)).map(({ role, state }) => [role, state]),
      [["initiator", "open"]],
    );
    await say(red, ours, "unheard");
    assert.deepEqual(story(await red.seen("A.got")), ["Error -8462"]);
    await red.messages({ kind: "transmission", state: "suspended" });
  });

  it("terminates the refused messages too, when a run cleans up on the error that refused them", async () => {
    await red.reset([
      f.broker({ messageTypes: [{ name: "DEFAULT", validation: "empty" }] }),
      ...d.controls(),
      d.servicePort("A", {}, [], "cleanup"),
      d.dialog("cleanup", "end", { cleanup: true }),
      ...d.service("B"),
    ]);
    await pause("transmission");
    await talk(red, "begin", ...upTo(20));
    await start("transmission");
    await red.messagesAtRest({ kind: "transmission", state: "terminated" }, 20);
  });

  it("with the system output unwired, ends the side after its other messages and shows the error", async () => {
    await red.reset(
      pair(d.action("refuse", "end", { errorCode: 12, errorDescription: "secret" }), { b: { system: false } }),
    );
    await pause("B");
    await act(red, "refuse", on(await talk(red, "begin", 1, 2)));
    await red.messages({ port: "B" }, 3);
    await start("B");
    const [{ id, failure }] = await red.messages({ state: "suspended" });
    assert.deepEqual(
      [failure.reason, failure.description],
      ["dialog-error", 'The dialog with "A" failed with error 12.'],
    );
    assert.equal((await red.api(`messages/${id}`)).failure.detail, "secret");
    assert.deepEqual(payloads(await red.seenAtRest("B.got", 2)), [1, 2]);
    await d.allEnded(red);
  });

  it("does not let a suspended system message hold its dialog back", async () => {
    await red.reset(pair(d.action("timer", "timer", { seconds: 0 }), { a: { system: false } }));
    await act(red, "timer", on(await talk(red, "begin", "hello")));
    await red.messages({ port: "A", state: "suspended" });
    await say(red, await farSide(), "after");
    assert.deepEqual(payloads(await red.seen("A.got")), ["after"]);
  });

  it("keeps a message's dialog through another port, so that a later run can reply", async () => {
    await red.reset([
      f.broker(),
      ...d.controls(),
      ...d.service("A"),
      d.servicePort("B", {}, "later"),
      f.sendPort("later", {}, "reply"),
      d.dialog("reply", "send"),
    ]);
    await talk(red, "begin", "hello");
    assert.deepEqual(payloads(await red.seen("A.got")), ["hello"]);
  });

  it("puts a service's messages through its pipeline, in order", async () => {
    await red.reset(pair([], { b: { format: "xml", split: "/all/one" } }));
    await act(
      red,
      "end",
      on(await talk(red, "begin", "<all><one>1</one><one>2</one></all>", "<all><one>3</one></all>")),
    );
    const got = await red.seenAtRest("B.got", 4);
    assert.deepEqual(
      story(got).map((text) => /<one>(\d)/.exec(text)?.[1] ?? text),
      ["1", "2", "3", "EndDialog"],
    );
    assert.equal(got[0].esb.type, "DEFAULT");
  });

  it("goes on without a delayed message that an operator terminates", async () => {
    const flow = [f.broker(), ...d.controls(), ...d.service("A")];
    await red.reset(flow);
    await talk(red, "begin", 1, 2, 3);
    const [, { id }] = await red.messages({ kind: "transmission" }, 3);
    await red.api("messages/terminate", { ids: [id] });
    await red.deploy([...flow, ...d.service("B")], "nodes");
    assert.deepEqual(payloads(await red.seenAtRest("B.got", 2)), [1, 3]);
  });

  it("commits the timers and sends of many runs that change one side at once", async () => {
    await red.reset(
      pair([
        f.receivePort("in", {}, "pass"),
        d.dialog("pass", "send", {}, "timer"),
        d.dialog("timer", "timer", { seconds: 3600 }),
      ]),
    );
    const ref = await begin(red);
    red.send("in", ...upTo(30).map((n) => on(ref, n)));
    assert.deepEqual(sorted(payloads(await red.seenAtRest("B.got", 30))), upTo(30));
    await red.messages({ kind: "timers" }, 1);
    await red.messages({ port: "B" }, 30);
  });

  it("fails a run of another broker's port, which it could not commit with", async () => {
    await red.reset(pair([f.broker({ id: "other" }), f.receivePort("in", { broker: "other" }, "begin")]));
    red.send("in", {});
    assert.match((await red.seen("caught"))[0].error.message, /uses another broker/);
  });

  it("says what is wrong with an action", async () => {
    await red.reset(
      pair([...d.action("stranger", "begin", { fromService: "X", toService: "B" }), ...d.action("blank", "timer")]),
    );
    const errorOf = async (id, msg) => (await act(red, id, msg))[0].error.message;
    assert.match(await errorOf("send", {}), /names no dialog/);
    assert.match(await errorOf("send", on({ handle: `${crypto.randomUUID()}.target` })), /has no dialog/);
    assert.match(await errorOf("stranger", {}), /no service named "X"/);
    assert.match(await errorOf("blank", {}), /seconds: is required/);
    const ref = await begin(red);
    await act(red, "end", on(ref));
    assert.match(await errorOf("send", on(ref)), /this side has ended it/);
  });

  it("gives a broker that uses no dialogs no queues for them", async () => {
    await red.reset([f.broker(), ...f.sink("out")]);
    assert.equal((await red.api("routes/explain?service=B")).outcome, "delayed");
    await red.atRest();
    assert.equal((await red.request("GET", "/esb/broker/messages?port=transmission")).status, 404);
  });

  describe("An error by which the far service turns down a dialog", () => {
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
      await red.seenAtRest("review.out", 1);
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
  });

  describe("A message with another dialog's handle as a property", () => {
    /** A message on the dialog `ref` that has the handle of another side as a property. */
    const mentioning = (ref, handle, payload) => ({ payload, esb: { dialog: ref, properties: { Related: handle } } });

    const controls = () => [
      f.broker(),
      ...d.controls(),
      ...d.action("cleanup", "end", { cleanup: true }),
      ...d.service("A"),
    ];

    for (const action of ["end", "cleanup"]) {
      it(`is still read by its service after the other dialog's ${action}`, async () => {
        await red.reset([...controls(), ...d.service("B", { system: false })]);
        const ending = await d.talk(red, "begin", "read");
        const [{ esb }] = await red.seen("B.got");
        await red.messages({ port: "B", state: "done" });
        await red.api("ports/B/pause", {});
        await d.say(red, ending, "unread");
        await d.act(red, "send", mentioning(await d.begin(red), esb.dialog.handle, "bystander"));
        await red.messages({ port: "B", state: "queued" }, 2);

        await d.act(red, action, d.on(esb.dialog));
        await red.api("ports/B/start", {});
        await red.messages({ port: "B", state: "queued,active" }, 0);
        assert.deepEqual(payloads(await red.seenAtRest("B.got", 2)), ["read", "bystander"]);
        await red.messages({ port: "B", state: action === "end" ? "suspended" : "terminated" }, 1);
      });
    }

    it("is still transmitted after the other dialog's cleanup", async () => {
      const flow = controls();
      await red.reset(flow);
      const forgotten = await d.talk(red, "begin", "withdrawn");
      await d.act(red, "send", mentioning(await d.begin(red), forgotten.handle, "bystander"));
      await red.messages({ kind: "transmission", state: "retrying" }, 2);

      await d.act(red, "cleanup", d.on(forgotten));
      await red.deploy([...flow, ...d.service("B")]);
      await red.messages({ kind: "transmission", state: "queued,active,retrying" }, 0);
      assert.deepEqual(payloads(await red.seenAtRest("B.got")), ["bystander"]);
    });
  });
});
