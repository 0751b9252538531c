const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { atRest } = require("../support/rest.js");
const { payloads, upTo } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const d = require("./support.js");

const { LOCAL, act, on, say, story, talk } = d;

describe("Routes between brokers", () => {
  const [one, two] = d.useSites("one", "two");
  const sites = [one, two];
  const to = (site, service, more) => ({ name: `to ${site.name}`, service, address: site.address, ...more });
  const beginTo = (toService, more, id = `to ${toService}`) =>
    d.action(id, "begin", { fromService: "A", toService, ...more });
  /** Begins dialogs, and does not listen. */
  const initiator = (routes, ...nodes) =>
    one.open({ listen: false }, d.controls(), d.service("A"), d.table("outgoing", [LOCAL, ...routes]), ...nodes);
  /** Retries are not waited for, since some tests leave a message that is resent for ever. */
  const rest = () => atRest(sites, { dueWithin: 0 });
  /** All that a service has got, once it has something and no broker has anything under way. */
  const got = async (site, service) => {
    await site.seen(`${service}.got`);
    await rest();
    return payloads(site.probes[`${service}.got`]);
  };
  const waiting = async (site, pattern) => {
    const list = () => site.api("messages?kind=transmission&state=retrying");
    await until(async () => (await list()).messages.some(({ failure }) => pattern.test(failure.description)), pattern);
  };
  const isEmpty = async (site) => {
    await rest();
    assert.deepEqual((await site.api("messages")).messages, []);
  };

  it("by default delivers to local services, delays going out and drops coming in", async () => {
    await two.open(
      {},
      d.controls({ toService: "A" }),
      beginTo("Unknown"),
      d.service("A"),
      f.deadLetter("dl", {}, [], "notices"),
      f.probe("notices"),
    );
    await talk(two, "begin", "local");
    assert.deepEqual(await got(two, "A"), ["local"]);
    await talk(two, "to Unknown", "delayed");
    await two.messages({ state: "retrying", reason: "no-route" });

    await initiator([to(two, "B")]);
    const { id } = await talk(one, "begin", "dropped");
    await waiting(one, /two dropped the message/);
    const [{ topic, payload }] = await two.seen("notices");
    assert.deepEqual([topic, payload.reason, [...new Set(payload.ids)]], ["dropped", "no-route", [id]]);
    assert.match(payload.description, /"B"/);
    assert.match((await two.request("GET", "/esb/broker/metrics")).body, /^esb_dropped_total [1-9]/m);
    const explained = await Promise.all(
      ["A", "B", "B&scope=incoming"].map((query) => two.api(`routes/explain?service=${query}`)),
    );
    assert.deepEqual(
      explained.map(({ outcome }) => outcome),
      ["local", "delayed", "dropped"],
    );

    await two.change({}, two.nodes, d.service("B"));
    assert.deepEqual(await got(two, "B"), ["dropped"]);
  });

  it("sends one remote service's messages there, and gets replies without listening", async () => {
    await two.open({}, d.controls(), d.service("B"), d.service("A"));
    await initiator([to(two, "B")], d.service("B"), d.service("C"), beginTo("C"));
    await talk(one, "begin", "far");
    await talk(one, "to C", "near");
    assert.deepEqual([await got(two, "B"), await got(one, "C")], [["far"], ["near"]]);
    await say(two, two.probes["B.got"][0].esb.dialog, "reply");
    assert.deepEqual(await got(one, "A"), ["reply"]);
    assert.deepEqual([one.probes["B.got"], two.probes["A.got"]], [undefined, undefined]);
    const { outcome, route, address } = await one.api("routes/explain?service=B");
    assert.deepEqual([outcome, route, address], ["network", "to two", two.address]);
  });

  it("sends to a gateway whatever is not here", async () => {
    await two.open({}, d.service("B"), d.service("C"));
    await initiator([to(two, "")], d.service("C"), beginTo("C"));
    await talk(one, "to C", "near");
    await talk(one, "begin", "far");
    assert.deepEqual([await got(two, "B"), await got(one, "C"), two.probes["C.got"]], [["far"], ["near"], undefined]);
  });

  it("finds a service by the address in its name, and its replies after a restart", async () => {
    const name = `${two.address}Orders`;
    await two.open({}, d.controls(), d.service("B", { name }));
    await initiator([{ address: "TRANSPORT" }], beginTo(name));
    await talk(one, `to ${name}`, "order");
    const [{ esb }] = await two.seen("B.got");
    await one.messages({ state: "done" });
    await one.stop();
    await act(two, "end", on(esb.dialog));
    await one.start();
    assert.deepEqual(story(await one.seen("A.got")), ["EndDialog"]);
  });

  it("goes on after a service's name with an impossible address has been put right", async () => {
    const out = (toService) => f.sendPort("out", { transport: "service", toService, retryRule: "hourly" });
    await two.open({}, d.service("B"));
    await initiator([{ address: "TRANSPORT" }], out("tcp://127.0.0.1:99999/B"));
    one.send("out", { payload: "waited" });
    await one.messages({ state: "retrying", reason: "transport" });
    // To send its credentials again would restart the broker.
    delete one.broker.credentials;
    await one.change({}, d.table("outgoing", [to(two, "B")]), out("B"));
    assert.deepEqual(await got(two, "B"), ["waited"]);
  });

  it("carries a dialog whose lifetime is as good as endless", async () => {
    await two.open({}, d.controls(), d.service("B"));
    await initiator([to(two, "B")], beginTo("B", { lifetime: 99_999_999_999_999 }));
    await talk(one, "to B", "request");
    await say(two, (await two.seen("B.got"))[0].esb.dialog, "reply");
    assert.deepEqual(await got(one, "A"), ["reply"]);
  });

  it("sends a delayed message when its route appears, and counts a lifetime through deploys", async () => {
    await two.open({}, d.service("B"));
    await initiator([]);
    await talk(one, "begin", "waited");
    await one.messages({ state: "retrying", reason: "no-route" });
    await one.change(
      {},
      d.controls(),
      d.service("A"),
      d.table("outgoing", [to(two, "B"), to(two, "C", { lifetime: 1 })]),
    );
    assert.deepEqual(await got(two, "B"), ["waited"]);
    const outcome = async () => (await one.api("routes/explain?service=C")).outcome;
    await until(async () => (await outcome()) === "delayed");
    await one.deploy([one.broker, ...one.nodes]);
    assert.equal(await outcome(), "delayed");
  });

  it("holds messages while a table is wrong, and refuses a second table", async () => {
    await initiator([{ service: "B", address: "host:1" }], d.service("B"), {
      ...d.table("outgoing", []),
      id: "second",
    });
    await one.status("outgoing", /routes\[2\].address: must be LOCAL/);
    await one.status("second", /node outgoing already is/);
    await talk(one, "begin", "held");
    await waiting(one, /wrong setting/);
    await rest();
    assert.equal(one.probes["B.got"], undefined);
  });

  it("talks to no broker with another secret, and does not listen without one", async () => {
    await two.open({ credentials: { secret: "another" } }, d.service("B"));
    await initiator([to(two, "B")]);
    await talk(one, "begin", "private");
    await waiting(one, /is down/);
    await isEmpty(two);
    await two.change({ credentials: { secret: "" } });
    await two.logged(/secret: is required to listen/);
    await two.change({ credentials: { secret: d.SECRET } });
    assert.deepEqual(await got(two, "B"), ["private"]);
  });

  describe("among three of them @full", () => {
    const [three] = d.useSites("three");
    before(() => sites.push(three));
    after(() => sites.pop());

    it("sends to the mirror that is principal", async () => {
      await Promise.all([two.open({ standby: true }, d.service("B")), three.open({}, d.service("B"))]);
      await initiator([to(two, "B", { mirrorAddress: three.address })]);
      await talk(one, "begin", "before");
      assert.deepEqual(await got(three, "B"), ["before"]);
      await three.change({ standby: true });
      await talk(one, "begin", "after");
      await waiting(one, /Neither mirror is principal/);
      await two.change({ standby: false });
      assert.deepEqual([await got(two, "B"), await got(three, "B")], [["after"], ["before"]]);
    });

    it("spreads dialogs over instances, keeps each where it is, and lets one be named", async () => {
      await Promise.all([two, three].map((site) => site.open({}, d.service("B"))));
      await initiator(
        [two, three].map((site) => to(site, "B", { brokerInstance: site.name })),
        beginTo("B", { brokerInstance: "three" }),
      );
      const refs = (await act(one, "begin", ...upTo(40).map(() => ({})))).map(({ esb }) => esb.dialog);
      const named = (await act(one, "to B", ...upTo(10).map(() => ({})))).map(({ esb }) => esb.dialog);
      const all = [...refs, ...named];
      const placesOf = ({ id }) =>
        [two, three].flatMap(
          (site) => site.probes["B.got"]?.filter(({ esb }) => esb.dialog.id === id).map(() => site.name) ?? [],
        );
      for (const round of [1, 2]) {
        await act(one, "send", ...all.map((ref) => on(ref, round)));
        await until(() => all.every((ref) => placesOf(ref).length === round));
        // In another order, the same pick would give the other instance.
        const [table] = one.nodes.filter(({ id }) => id === "outgoing");
        table.routes.reverse();
        await one.change({});
      }
      await rest();
      assert.deepEqual(new Set(refs.map((ref) => String(placesOf(ref)))), new Set(["two,two", "three,three"]));
      assert.deepEqual(new Set(named.flatMap(placesOf)), new Set(["three"]));
      for (const side of await d.openDialogs(one)) assert.equal(side.farInstance, placesOf(side)[0]);
    });

    it("forwards one service even if it is here too, and only what comes in", async () => {
      await three.open({}, d.controls(), d.service("B"));
      await two.open(
        {},
        d.controls(),
        d.service("A"),
        d.service("B"),
        d.table("incoming", [LOCAL, to(three, "B")], "notices"),
        f.probe("notices"),
      );
      await initiator([to(two, "B")]);
      await talk(one, "begin", "forwarded");
      await waiting(one, /forwarding is off/);
      assert.equal((await two.seen("notices"))[0].topic, "dropped");
      await two.status("incoming", /^\d+ dropped$/);
      await two.change({ forwarding: true });
      assert.deepEqual(await got(three, "B"), ["forwarded"]);
      await say(three, three.probes["B.got"][0].esb.dialog, "reply");
      assert.deepEqual(await got(one, "A"), ["reply"]);
      await isEmpty(two);
      await talk(two, "begin", "own");
      assert.deepEqual([await got(two, "B"), await got(three, "B")], [["own"], ["forwarded"]]);
    });

    it("forwards all that is not here", async () => {
      await three.open({}, d.service("B"), d.service("C"));
      await two.open({}, d.service("C"), d.table("incoming", [LOCAL, to(three, "")]));
      await initiator([to(two, "")], beginTo("C"));
      await talk(one, "to C", "stays");
      await talk(one, "begin", "goes on");
      await waiting(one, /forwarding is off/);
      await two.messages({ port: "C", state: "done" });
      await two.change({ forwarding: true });
      assert.deepEqual(
        [await got(three, "B"), await got(two, "C"), three.probes["C.got"]],
        [["goes on"], ["stays"], undefined],
      );
    });

    it("ends a loop of forwarders", async () => {
      await two.open({ forwarding: true }, d.table("incoming", [to(three, "")]));
      await three.open({ forwarding: true }, d.table("incoming", [to(two, "")]));
      await initiator([to(two, "")]);
      await talk(one, "begin", "lost");
      await waiting(one, /form a loop/);
    });

    it("spends no attempt of a send port when other links come up, and retries at once when its own does", async () => {
      const out = (id, toService) => f.sendPort(id, { transport: "service", toService, retryRule: "hourly" });
      await one.open({}, d.table("outgoing", [to(two, "B")]), out("out", "B"), d.service("C"));
      one.send("out", { payload: "waited" });
      const [{ attempts }] = await one.messages({ port: "out", state: "retrying" });
      for (const n of upTo(3)) {
        await three.open({ listen: false }, d.table("outgoing", [to(one, "C")]), out("out", "C"));
        three.send("out", { payload: n });
        await one.seen("C.got", n + 1);
      }
      await rest();
      assert.equal((await one.messages({ port: "out", state: "retrying" }))[0].attempts, attempts);
      await two.open({}, d.service("B"));
      assert.deepEqual(await got(two, "B"), ["waited"]);
    });
  });
});
