const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { clearSigned, messageOf, newKey, revoked } = require("../pipeline/openpgp-keys.js");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");

describeFlows("A receive port that takes the party from a signature", (red) => {
  let ann, bob, stranger, signed;
  before(async () => {
    [ann, bob, stranger] = await Promise.all(["Ann", "Bob", "Stranger"].map((name) => newKey(name)));
    signed = {
      partySource: "signature",
      signerKeys: [
        { party: "ann", key: ann.public },
        { party: "bob", key: bob.public },
      ],
    };
  });

  const flow = (settings) => [f.broker(), ...f.httpPort("in", { ...signed, ...settings }, "out"), ...f.sink("out")];
  const post = async (body, headers) => red.post("/in", await body, { "content-type": "text/plain", ...headers });
  const delivered = async (count) =>
    (await red.seenAtRest("out.out", count)).map(({ payload, esb }) => [
      esb.party,
      ArrayBuffer.isView(payload) ? Buffer.from(payload).toString() : payload,
    ]);
  const suspended = (count) => red.messagesAtRest({ state: "suspended" }, count);
  const resume = ({ id }) => red.api("messages/resume", { ids: [id] });
  /** The same broker, with other settings at the port. */
  const redeploy = ([broker], settings) => red.deploy([broker, ...flow(settings).slice(1)], "nodes");

  it("refuses what has no good signature, and keeps each party's duplicate keys apart", async () => {
    await red.reset(flow({ dedupeKey: "req.headers.key" }));
    const answers = [];
    for (const by of [stranger, ann, bob, ann]) answers.push(await post(messageOf("order", { by }), { key: "1" }));
    assert.deepEqual(
      answers.map(({ status, body }) => `${status} ${body.status}`),
      ["401 refused", "202 stored", "202 stored", "202 duplicate"],
    );
    assert.match(answers[0].body.description, /unknown key/);
    assert.deepEqual((await delivered(2)).sort(), [
      ["ann", "order"],
      ["bob", "order"],
    ]);
    await red.messagesAtRest({ port: "in" }, 2);
    const [found] = await red.messages({ port: "in", q: "bob" }, 1);
    assert.equal((await red.api(`messages/${found.id}`)).party, "bob");
  });

  it("suspends it without using up a key, and on resuming finds a new party or lets it in with none", async () => {
    const settings = { unauthenticated: "suspend", dedupeKey: "req.headers.key" };
    const first = flow(settings);
    await red.reset(first);
    await post(messageOf("new", { by: stranger }), { key: "1" });
    await post((await clearSigned("pay 10", ann)).replace("pay 10", "pay 99"), { key: "1" });
    await post(messageOf("good", { by: ann }), { key: "1" });
    const [unknown, changed] = await suspended(2);
    assert.deepEqual([unknown.failure.reason, changed.failure.reason], ["unauthorized", "unauthorized"]);
    assert.match(changed.failure.description, /changed after it was signed.*let in with no party/);

    await redeploy(first, { ...settings, signerKeys: [...signed.signerKeys, { party: "cy", key: stranger.public }] });
    await resume(unknown);
    await red.seen("out.out", 2);
    await resume(changed);
    assert.deepEqual(await delivered(3), [
      ["ann", "good"],
      ["cy", "new"],
      [undefined, "pay 99\n"],
    ]);
    await red.messages({ port: "in", q: "cy" }, 1);
  });

  describe("@full", () => {
    it("allows it with no party, which a send port with parties does not take", async () => {
      const port = f.receivePort("in", { ...signed, unauthenticated: "allow" }, "out");
      await red.reset([f.broker(), port, ...f.sink("out", { parties: ["ann"] })]);
      red.send("in", { payload: "plain", esb: { party: "ann", properties: { Party: "ann" } } });
      red.send("in", { payload: await messageOf("signed", { by: ann }) });
      assert.deepEqual(await delivered(1), [["ann", "signed"]]);
      const [{ id, failure }] = await suspended(1);
      assert.match(failure.description, /does not take messages from this party/);
      assert.equal((await red.api(`messages/${id}`)).properties.Party, undefined);
    });

    it("decrypts, gives each document of a split the party, and keeps the order of arrival", async () => {
      const own = await newKey("Port");
      const ordering = { ordered: true, orderKey: "esb.party", dedupeKey: "payload" };
      const credentials = { decryptionKey: own.private };
      await red.reset([
        f.broker(),
        f.receivePort("in", { ...signed, ...ordering, format: "json", split: "$", credentials }, "out"),
        ...f.sink("out", { ordered: true }),
      ]);
      const messages = upTo(12).map(async (n) => {
        // The first takes far longer to check than the rest, and each repeats a document of its party's last.
        const text = `[${n >> 1}, ${(n >> 1) + 1}]${" ".repeat(n === 0 ? 2e6 : 0)}`;
        return { payload: await messageOf(text, { by: n % 2 ? bob : ann, to: own }) };
      });
      red.send("in", ...(await Promise.all(messages)));
      const all = await delivered(14);
      for (const name of ["ann", "bob"]) {
        assert.deepEqual(
          all.filter(([party]) => party === name).map(([, payload]) => payload),
          upTo(7),
        );
      }
    });

    it("leaves a refused file in its folder, says why, and takes it once its key is known", async () => {
      const folder = scratchFolder();
      const settings = { source: "folder", folder, settle: 0 };
      fs.writeFileSync(path.join(folder, "a.gpg"), await messageOf("a", { by: ann, format: "binary" }));
      fs.writeFileSync(path.join(folder, "b.gpg"), await messageOf("b", { by: stranger, format: "binary" }));
      const first = flow(settings);
      await red.reset(first);
      await red.logged(new RegExp(`"b.gpg" is refused .*unknown key.*${stranger.id}`));
      assert.deepEqual(await delivered(1), [["ann", "a"]]);
      assert.ok(fs.existsSync(path.join(folder, "b.gpg")));
      await redeploy(first, { ...settings, signerKeys: [{ party: "cy", key: stranger.public }] });
      assert.deepEqual((await delivered(2))[1], ["cy", "b"]);
    });

    it("keeps a resubmitted message's party, and judges an edited one again", async () => {
      const first = flow({ format: "json" });
      await red.reset(first);
      const text = await clearSigned("[1,", ann);
      await post(text);
      const resubmit = async (body) => red.api(`messages/${(await suspended(1))[0].id}/resubmit`, body);
      // The party's key is gone, but the message was judged when it came.
      await redeploy(first, { format: "json", signerKeys: signed.signerKeys.slice(1) });
      const copy = await resubmit({});
      const [again] = await suspended(1);
      assert.deepEqual([again.failure.reason, (await red.api(`messages/${copy.id}`)).party], ["malformed", "ann"]);

      await redeploy(first, { format: "json" });
      await resubmit({ text: text.replace("[1,", "[1]") });
      const [edited] = await suspended(1);
      assert.match(edited.failure.description, /changed after it was signed.*with no party/);
      await resume(edited);
      await red.seen("out.out", 1);
      await red.atRest();
      await red.api(`messages/${edited.id}/resubmit`, { text: await clearSigned("[2]", bob) });
      assert.deepEqual(await delivered(2), [
        [undefined, [1]],
        ["bob", [2]],
      ]);
    });

    it("takes the former party from an unsigned message that is moved to it, and from its error message", async () => {
      await red.reset([
        ...flow({ routeFailures: true }),
        f.receivePort("other", { partySource: "fixed", partyValue: "ann", format: "json" }, "out"),
        f.deadLetter("dead", {}, "out"),
      ]);
      red.send("other", { payload: "plain" });
      await red.api("messages/resume", { ids: [(await suspended(1))[0].id], to: "in" });
      assert.deepEqual(await delivered(1), [[undefined, "plain"]]);
    });

    for (const [name, sender, settings] of [
      ["another port's run", () => f.receivePort("from", { partySource: "fixed", partyValue: "bob" }, "in"), {}],
      ["a service port", () => f.sendPort("from", { transport: "service", toService: "in" }), { source: "service" }],
    ]) {
      it(`judges what comes from ${name}, and suspends what it cannot refuse`, async () => {
        await red.reset([
          f.broker(),
          sender(),
          f.receivePort("in", { ...signed, ...settings }, "out"),
          ...f.sink("out"),
        ]);
        red.send("from", { payload: await messageOf("signed", { by: ann }) }, { payload: "plain" });
        assert.deepEqual(await delivered(1), [["ann", "signed"]]);
        const [{ id, failure }] = await suspended(1);
        assert.match(failure.description, /not signed/);
        assert.equal((await red.api(`messages/${id}`)).party, undefined);
      });
    }

    it("takes no file of an upload for a duplicate of another, when they are judged only on resuming", async () => {
      const settings = { ...signed, unauthenticated: "suspend", dedupeKey: "req.headers.key" };
      await red.reset([f.broker(), ...f.httpPort("in", settings, "out", { upload: true }), ...f.sink("out")]);
      const body = new FormData();
      for (const name of ["a", "b"]) body.append("file", new Blob([await messageOf(name, { by: stranger })]), name);
      await fetch(`${red.url}/in`, { method: "POST", body, headers: { key: "1" } });
      for (const message of await suspended(2)) await resume(message);
      assert.deepEqual((await delivered(2)).map(([, payload]) => payload).sort(), ["a", "b"]);
    });

    it("knows signed content again in another wrapping", async () => {
      await red.reset(flow({ dedupeKey: "payload", receipt: "routed" }));
      assert.equal((await post(messageOf("order\n", { by: ann }))).body.status, "routed");
      assert.equal((await post(clearSigned("order", ann))).body.status, "duplicate");
    });

    it("judges a resumed message and a copy as of when they came, and a new one as of now", async () => {
      const first = flow({ unauthenticated: "suspend" });
      await red.reset(first);
      for (const text of ["resumed", "copied"]) await post(messageOf(text, { by: stranger }));
      const [one, other] = await suspended(2);
      // OpenPGP counts whole seconds.
      const retiredAt = Date.now() + 2000;
      const signerKeys = [{ party: "cy", key: await revoked(stranger, "keyRetired", new Date(retiredAt)) }];
      await redeploy(first, { unauthenticated: "suspend", signerKeys });
      await until(() => Date.now() > retiredAt);
      await resume(one);
      await red.api(`messages/${other.id}/resubmit`, {});
      await post(messageOf("new", { by: stranger }));
      assert.deepEqual((await delivered(2)).sort(), [
        ["cy", "copied"],
        ["cy", "resumed"],
      ]);
      assert.match((await suspended(1))[0].failure.description, /is revoked/);
    });

    it("loses nothing that is waiting for its verdict when the flows are deployed", async () => {
      const nodes = [f.broker(), f.probe("before", "in"), f.receivePort("in", signed, "out"), ...f.sink("out")];
      await red.reset(nodes);
      const payload = await messageOf("a", { by: ann });
      red.send("before", ...upTo(200).map(() => ({ payload })));
      await red.seen("before", 200);
      await red.deploy(nodes);
      await red.messagesAtRest({ port: "out", q: "ann", state: "done" }, 200);
    });

    it("asks senders to come back while a key cannot be read", async () => {
      await red.reset(flow({ signerKeys: [{ party: "ann", key: "not a key" }] }));
      await red.status("in", /signerKeys\[1\]\.key/);
      assert.equal((await post(messageOf("a", { by: ann }))).status, 503);
    });
  });
});
