const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { failingPort, letIn, useNodeRed } = require("./setup.js");

describe("resubmitting", () => {
  const deploy = useNodeRed();
  let red;

  async function suspend(payload, settings, brokerSettings) {
    red = await deploy([...failingPort("in", settings), ...f.sink("out")], brokerSettings);
    red.send("in", { payload, topic: "kept", ...settings?.msg });
    return (await red.messages({ state: "suspended" }))[0].id;
  }

  /** Does what the sidebar does, and gives the text that was shown and the payload that was delivered. */
  async function edit(payload, change, settings) {
    const id = await suspend(payload, settings);
    const { text } = await red.api(`messages/${id}/content`);
    await red.api(`messages/${id}/resubmit`, { text: change(text), to: "out" });
    return { text, delivered: (await red.seen("out.out"))[0].payload };
  }

  const tryTo = (id, body, headers) => red.post(`/esb/broker/messages/${id}/resubmit`, body, headers);
  const FILE = { "content-type": "application/octet-stream" };

  it("makes a linked copy that goes on, and keeps the original as it was, marked", async () => {
    const id = await suspend("bad");
    letIn(red, "in");
    const copy = await red.api(`messages/${id}/resubmit`, { payload: "good" });
    const [done] = await red.messages({ state: "done" });
    assert.deepEqual([done.id, done.parent, done.trace], [copy.id, id, id]);
    const { payload, topic } = (await red.seen("in.seen", 2))[1];
    assert.deepEqual([payload, topic], ["good", "kept"]);
    const original = await red.api(`messages/${id}`);
    assert.deepEqual([original.state, original.resubmittedAs, original.resumable], ["terminated", copy.id, false]);
    assert.deepEqual([original.history.at(-1).event, original.history.at(-1).note], ["resubmitted", copy.id]);
    assert.equal(await red.api(`messages/${id}/body`), "bad");
  });

  it("keeps an object an object, with the dates, bytes, big numbers, maps and sets in it", async () => {
    const order = (n) => ({
      n,
      at: new Date(`202${n}-01-02T03:04:05Z`),
      big: BigInt(`1234567890123456789012345${n}`),
      lines: [{ sign: Buffer.from([0, 255]), ratio: NaN }],
      map: new Map([["k", new Date(0)]]),
      set: new Set(["a"]),
    });
    const change = (text) => text.replace('"n":1', '"n": 2').replace("2021", "2022").replace("23451,", "23452,");
    assert.deepEqual((await edit(order(1), change)).delivered, order(2));
  });

  it("keeps a number a number where it is too large to be exact, such as a time in nanoseconds", async () => {
    const { delivered } = await edit({ n: 1, at: 1.7e18, until: 1.7e18 }, (text) =>
      text.replace('"n":1', '"n":2').replace('"until":17', '"until":18'),
    );
    assert.deepEqual(delivered, { n: 2, at: 1.7e18, until: 1.8e18 });
  });

  it("refuses an object's text if it is no longer JSON", async () => {
    const id = await suspend({ n: 1 });
    const { status, body } = await tryTo(id, { text: '{"n": }' });
    assert.equal(status, 400);
    assert.match(body.error, /JSON/);
    await red.messagesAtRest({}, 1);
  });

  it("keeps text text, with its own line ends", async () => {
    const { delivered } = await edit("MSH|1\rPID|2\r", () => "MSH|1\nPID|3\n");
    assert.equal(delivered, "MSH|1\rPID|3\r");
  });

  it("edits binary as hex, and refuses what is not hex", async () => {
    const { text, delivered } = await edit(Buffer.from([0, 255, 128]), () => "00 FF\n81");
    assert.deepEqual([text, delivered], ["00ff80", Buffer.from([0, 255, 129])]);
    const [{ id }] = await red.messages({ port: "in" });
    assert.match((await tryTo(id, { text: "00 fg" })).body.error, /Byte 2 is not/);
  });

  const xml = (encoding) => `<?xml version="1.0" encoding="${encoding}"?><n>Zoë</n>`;
  const latinRequest = { req: { headers: { "content-type": "text/xml; charset=iso-8859-1" } } };
  for (const [name, bytes, msg] of [
    ["UTF-16", Buffer.from(`\uFEFF${xml("UTF-16")}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${xml("UTF-16")}`, "utf16le").swap16()],
    ["Latin-1", Buffer.from(xml("ISO-8859-1"), "latin1")],
    ["the charset of its request", Buffer.from("<n>Zoë</n>", "latin1"), latinRequest],
  ]) {
    it(`shows XML in ${name} readably, and the pipeline reads the edited copy right`, async () => {
      const id = await suspend(bytes, { format: "xml", msg });
      const { text, format } = await red.api(`messages/${id}/content`);
      assert.deepEqual([format, text.endsWith("<n>Zoë</n>")], ["xml", true]);
      const copy = await red.api(`messages/${id}/resubmit`, { text: text.replace("Zoë", "Zoë Łoś €") });
      assert.match((await red.seen("in.seen", 2))[1].payload, /<n>Zoë Łoś €<\/n>$/);
      assert.equal((await red.api(`messages/${copy.id}/content`)).kind, "bytes");
    });
  }

  it("saves a table in the encoding that it had, or says which character does not fit", async () => {
    const csv = { format: "csv", encoding: "windows-1252" };
    const { text, delivered } = await edit(Buffer.from("a,b\r\nZo\xEB,\x80\r\n", "latin1"), () => "a,b\nZoé,€\n", csv);
    assert.equal(text, "a,b\r\nZoë,€\r\n");
    assert.deepEqual(delivered, Buffer.from("a,b\r\nZo\xE9,\x80\r\n", "latin1"));
    const [{ id }] = await red.messages({ port: "in" });
    assert.match((await tryTo(id, { text: "Łoś" })).body.error, /line 1, column 1 .* windows-1252.*"Ł"/);

    const marked = await edit(Buffer.from("\uFEFFa,b", "utf16le"), (shown) => `${shown},Ł`);
    assert.deepEqual(marked.delivered, Buffer.from("\uFEFFa,b,Ł", "utf16le"));
  });

  it("saves a table in an encoding of several bytes to a character", async () => {
    const table = (cell) => Buffer.concat([Buffer.from("a,b\n1,"), Buffer.from(cell, "hex")]);
    const csv = { format: "csv", encoding: "gbk" };
    const { text, delivered } = await edit(table("d6d0"), (shown) => `${shown}文`, csv);
    assert.deepEqual([text, delivered], ["a,b\n1,中", table("d6d0cec4")]);
  });

  it("sends a copy of what failed at an ordered port that went on without it", async () => {
    const id = await suspend("skipped", { ordered: true, onFailure: "continue" });
    letIn(red, "in");
    assert.deepEqual(await red.api("messages/resume", { ids: [id] }), { count: 0, skipped: 1 });
    const copy = await red.api(`messages/${id}/resubmit`, {});
    assert.equal((await red.messages({ state: "done" }))[0].id, copy.id);
    assert.equal((await red.seen("in.seen", 2))[1].payload, "skipped");
  });

  it("never saves a body that was shown cut short, but takes a whole file past Node-RED's limit for JSON", async () => {
    const large = "ë".repeat(3_000_000);
    const id = await suspend(large, {}, { maxMessageSize: 7 });
    const { text, cut, size } = await red.api(`messages/${id}/content`);
    assert.deepEqual([cut, size], [true, 6_000_000]);
    assert.equal((await tryTo(id, { text })).status, 409);
    assert.equal(
      (await red.post(`/esb/broker/messages/${id}/resubmit?to=out`, Buffer.from(`${large}!`), FILE)).status,
      200,
    );
    assert.ok((await red.seen("out.out"))[0].payload === `${large}!`);
  });

  it("refuses a copy over the broker's limit", async () => {
    const id = await suspend("small", {}, { maxMessageSize: 0.01 });
    const large = "x".repeat(20_000);
    for (const answer of [await tryTo(id, { payload: large }), await tryTo(id, Buffer.from(large), FILE)]) {
      assert.equal(answer.status, 413);
      assert.match(answer.body.error, /maxMessageSize/);
    }
    await red.messagesAtRest({ state: "suspended" });
  });

  it("sends a finished message again, though not a failed one whose sender has sent it again since", async () => {
    const id = await suspend("first", { dedupeKey: "topic" });
    letIn(red, "in");
    red.send("in", { payload: "corrected", topic: "kept" });
    const [corrected] = await red.messages({ state: "done" });
    const duplicate = await red.api(`messages/${id}/resubmit`, {});
    await red.api(`messages/${corrected.id}/resubmit`, {});
    await red.messages({ state: "done" }, 3);
    assert.equal((await red.api(`messages/${duplicate.id}`)).history[0].event, "duplicate");
    assert.deepEqual(
      (await red.seenAtRest("in.seen", 3)).map(({ payload }) => payload),
      ["first", "corrected", "corrected"],
    );
  });

  it("refuses a routing failure report, a running message, and one with no port to go back to", async () => {
    red = await deploy([
      f.receivePort("in", {}, "routes"),
      f.routeTable("routes", { routes: [f.route("none", ["a", "==", "b"])] }, "ack"),
      f.sendPort("slow", {}, "wait"),
      f.func("wait", "await new Promise(() => {})", "ack"),
      f.deadLetter("dead", {}),
      f.acknowledge(),
    ]);
    for (const node of ["in", "slow", "dead"]) red.send(node, { payload: 1 });
    for (const [query, pattern] of [
      [{ reason: "routing-report" }, /has no body/],
      [{ reason: "rejected" }, /no port to go back to/],
      [{ port: "slow", state: "active" }, /being run/],
    ]) {
      const { status, body } = await tryTo((await red.messages(query))[0].id, {});
      assert.equal(status, 409);
      assert.match(body.error, pattern);
    }
  });
});
