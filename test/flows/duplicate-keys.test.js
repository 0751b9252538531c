const assert = require("node:assert/strict");
const { subscriber } = require("../subscriptions/support.js");
const f = require("../support/flows.js");
const { describeFlows, payloads, sorted } = require("../support/suite.js");
const { until } = require("../support/wait.js");

const SPLITS = { format: "json", split: "orders" };
const promoted = (kind, expression, scope) => ({ promote: [{ name: "Key", kind, expression, scope }] });
const BY_KEY = { dedupeKey: "esb.properties.Key" };

function define(red) {
  const deploy = (...nodes) => red.reset([f.broker(), ...nodes.flat()]);
  const delivered = (probe) => red.atRest().then(() => sorted(payloads(red.probes[probe] ?? [])));

  /** Sends the interchange "a", "a" again and "b", whose documents must each come to the probe once. */
  async function repeatInterchange(probe) {
    const send = (topic, ...orders) => red.send("in", { topic, payload: JSON.stringify({ id: topic, orders }) });
    send("a", 1, 2, 3);
    await red.atRest();
    send("a", 1, 2, 3);
    send("b", 4, 5);
    assert.deepEqual(await delivered(probe), [1, 2, 3, 4, 5]);
  }

  for (const [what, settings] of [
    ["envelope", promoted("jsonata", "id", "envelope")],
    ["message", promoted("msg", "topic")],
    ["message by an expression", promoted("jsonata", "topic")],
    ["message by an expression that says msg", promoted("jsonata", "msg.topic")],
  ]) {
    it(`lets in all the documents that have a key from their ${what}, and none of a repeat`, async () => {
      await deploy(f.receivePort("in", { ...SPLITS, ...BY_KEY, ...settings }, "out"), f.sink("out"));
      await repeatInterchange("out.out");
    });
  }

  for (const field of ["payload", "msg"]) {
    it(`finds the part of a key that is in the document's own field ${field}`, async () => {
      const key = promoted("jsonata", `type & "-" & ${field}.id`);
      await deploy(f.receivePort("in", { ...BY_KEY, ...key }, "out"), f.sink("out"));
      red.send("in", ...[1, 2, 1].map((id) => ({ payload: { type: "order", [field]: { id } } })));
      await red.atRest();
      assert.deepEqual(sorted(payloads(red.probes["out.out"]).map((each) => each[field].id)), [1, 2]);
    });
  }

  it("finds the message's part of a key also for a document that has no fields", async () => {
    await deploy(f.receivePort("in", { ...BY_KEY, ...promoted("jsonata", "'in/' & topic") }, "out"), f.sink("out"));
    const documents = ["a", "b", 1, 2, [{ id: 1 }], [{ id: 2 }]];
    red.send("in", ...[...documents, ...documents].map((payload) => ({ topic: JSON.stringify(payload), payload })));
    await red.atRest();
    const texts = (values) => values.map((value) => JSON.stringify(value)).sort();
    assert.deepEqual(texts(payloads(red.probes["out.out"])), texts(documents));
  });

  for (const [expression, documentOf] of [
    ["msg.topic & '/' & id", (id) => ({ id })],
    ["topic & '/' & id", (id) => [{ id }]],
    ["topic & '/' & $", (id) => id],
  ]) {
    it(`finds both the message's and the document's part of the key ${expression}`, async () => {
      await deploy(f.receivePort("in", { ...BY_KEY, ...promoted("jsonata", expression) }, "out"), f.sink("out"));
      red.send("in", ...["a1", "a2", "b1", "a1"].map(([topic, id]) => ({ topic, payload: documentOf(id) })));
      await red.messagesAtRest({ port: "in", state: "done" }, 4);
      const keys = red.probes["out.out"].map(({ esb }) => esb.properties.Key);
      assert.deepEqual(keys.sort(), ["a/1", "a/2", "b/1"]);
    });
  }

  for (const expression of ["topic", "msg.payload.topic"]) {
    it(`drops a repeat within an interchange by the document's own ${expression}, though the message has a topic`, async () => {
      const settings = { ...SPLITS, ...BY_KEY, ...promoted("jsonata", expression) };
      await deploy(f.receivePort("in", settings, "out"), f.sink("out"));
      red.send("in", { topic: "a", payload: JSON.stringify({ orders: [1, 2, 1].map((topic) => ({ topic })) }) });
      assert.deepEqual((await delivered("out.out")).map(({ topic }) => topic).sort(), [1, 2]);
    });
  }

  it("lets in all the documents that another port has split, by subscription and by wire", async () => {
    await deploy(
      f.receivePort("in", SPLITS, "second"),
      f.receivePort("second", { dedupeKey: "topic", publish: false }, "out"),
      f.sink("out"),
      subscriber("audit", { dedupeKey: "topic" }),
    );
    await repeatInterchange("audit.seen");
    assert.deepEqual(await delivered("out.out"), [1, 2, 3, 4, 5]);
  });

  it("lets in all the files of an upload, also by a promoted header and at a later port", async () => {
    const settings = { format: "json", ...BY_KEY, ...promoted("msg", "req.headers.key") };
    await deploy(
      f.httpPort("in", settings, "second", { upload: true }),
      f.receivePort("second", { dedupeKey: "req.headers.key" }, "out"),
      f.sink("out"),
    );
    const part = (n) => `--b\r\nContent-Disposition: form-data; name="doc"; filename="${n}.json"\r\n\r\n${n}\r\n`;
    const headers = { "content-type": "multipart/form-data; boundary=b", key: "k" };
    const upload = () => red.post("/in", `${part(1)}${part(2)}--b--\r\n`, headers);
    await upload();
    await red.atRest();
    await upload();
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });

  it("lets in all that a flow has made of one message, and none of a repeat", async () => {
    await deploy(
      f.receivePort("in", { format: "json" }, "orders"),
      f.func("orders", "return [msg.payload.orders.map((payload) => ({ ...msg, payload }))];", "second"),
      f.receivePort("second", { dedupeKey: "topic" }, "out"),
      f.sink("out"),
    );
    await repeatInterchange("out.out");
  });

  it("lets in those that a node sends after their run has ended, and none of a repeat", async () => {
    const keepsAllButFirst = `
      if (msg.flush) return [context.get("kept")];
      const [first, ...rest] = msg.payload.map((payload) => ({ ...msg, payload }));
      context.set("kept", rest);
      return first;`;
    await deploy(
      f.receivePort("in", {}, "orders"),
      f.func("orders", keepsAllButFirst, "second"),
      f.receivePort("second", { dedupeKey: "topic" }, "out"),
      f.sink("out"),
    );
    for (const round of [1, 2]) {
      red.send("in", { topic: "a", payload: [1, 2, 3] });
      await red.messagesAtRest({ port: "in", state: "done" }, round);
      red.send("orders", { flush: true });
      await red.messages({ port: "second", state: "done" }, 3 * round);
    }
    assert.deepEqual(await delivered("out.out"), [1, 2, 3]);
  });

  it("lets in one of those that is corrected after its siblings have taken the key", async () => {
    await deploy(
      f.receivePort("in", {}, "orders"),
      f.func("orders", "return [msg.payload.map((payload) => ({ ...msg, payload }))];", "second"),
      f.receivePort("second", { format: "json", dedupeKey: "topic" }, "out"),
      f.sink("out"),
    );
    red.send("in", { topic: "a", payload: ["1", "{"] });
    const [{ id }] = await red.messagesAtRest({ state: "suspended" });
    await red.api(`messages/${id}/resubmit`, { text: "2" });
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });

  it("lets in all that a split node before the first port has made of a file, and none of a repeat", async () => {
    await deploy(
      f.node("split", "split", { splt: "\\n", spltType: "str", arraySplt: 1, arraySpltType: "len" }, "in"),
      f.receivePort("in", { dedupeKey: "filename" }, "out"),
      f.sink("out"),
    );
    red.send("split", { filename: "a", payload: [1, 2, 3] }, { filename: "a", payload: [1, 2, 3] });
    red.send("split", { filename: "b", payload: [4] });
    await red.seen("out.out");
    assert.deepEqual(await delivered("out.out"), [1, 2, 3, 4]);
  });

  const cutsUp = (to) => f.func("cut", "return [msg.payload.map((payload) => ({ ...msg, payload }))];", to);
  const splitsUp = (to) => f.node("split", "cut", { arraySplt: 1, arraySpltType: "len" }, to);

  for (const [where, nodesFor] of [
    ["at the first port", (dedupeKey) => [cutsUp("in"), f.receivePort("in", { dedupeKey }, "out")]],
    [
      "at a port that promotes the key, behind a split node",
      (path) => [splitsUp("in"), f.receivePort("in", { ...BY_KEY, ...promoted("msg", path) }, "out")],
    ],
    [
      "at a later port, behind a route table",
      (dedupeKey) => [
        cutsUp("routes"),
        f.routeTable("routes", { routes: [f.route("none", ["Kind", "==", "none"])], otherwise: true }, [], "first"),
        f.receivePort("first", {}, "in"),
        f.receivePort("in", { dedupeKey }, "out"),
      ],
    ],
  ]) {
    it(`lets in all that a flow has made of a request or a file ${where}, and none of a repeat`, async () => {
      const http = [
        f.node("http in", "http", { url: "/in", method: "post" }, ["cut", "response"]),
        f.node("http response", "response", {}),
      ];
      for (const [path, send] of [
        [
          "req.headers.key",
          (key, list) => red.post("/in", JSON.stringify(list), { "content-type": "application/json", key }),
        ],
        ["filename", (filename, payload) => red.send("cut", { filename, payload })],
      ]) {
        await deploy(http, nodesFor(path), f.sink("out"));
        await send("a", [1, 2, 2]);
        await red.seenAtRest("out.out", 3);
        await send("a", [1, 2, 2]);
        await send("b", [3]);
        await until(() => payloads(red.probes["out.out"]).includes(3));
        assert.deepEqual(await delivered("out.out"), [1, 2, 2, 3], path);
      }
    });
  }

  it("lets in the rest of a file after a deploy of the port in its midst, and none of a repeat", async () => {
    const broker = f.broker();
    const flows = (settings) => [
      broker,
      cutsUp("delay"),
      f.node("delay", "delay", { pauseType: "rate", rate: "1", nbRateUnits: "1", rateUnits: "hour" }, "in"),
      f.receivePort("in", { dedupeKey: "filename", ...settings }, "out"),
      ...f.sink("out"),
    ];
    await red.reset(flows());
    for (const _ of [1, 2]) red.send("cut", { filename: "a", payload: [1, 2, 3] });
    await red.status("delay", /5/);
    await red.seenAtRest("out.out");
    await red.deploy(flows({ timeout: 99 }), "nodes");
    red.send("delay", { flush: true });
    await red.seen("out.out", 3);
    assert.deepEqual(await delivered("out.out"), [1, 2, 3]);
  });

  for (const [where, nodes] of [
    [
      "by a promoted header",
      (more) => [f.httpPort("in", { ...BY_KEY, ...promoted("msg", "req.headers.key"), ...more }, "out")],
    ],
    [
      "by a header that an expression promotes",
      (more) => [f.httpPort("in", { ...BY_KEY, ...promoted("jsonata", "req.headers.`key`"), ...more }, "out")],
    ],
    [
      "at a later port",
      (more) => [f.httpPort("in", more, "second"), f.receivePort("second", { dedupeKey: "req.headers.key" }, "out")],
    ],
  ]) {
    it(`lets in the file of a repeated upload for which the port had no room at first, ${where}`, async () => {
      await deploy(nodes({ format: "json", maxBacklog: 2 }).flat(), f.sink("out"));
      const part = (n) => `--b\r\nContent-Disposition: form-data; name="doc"; filename="${n}.json"\r\n\r\n${n}\r\n`;
      const headers = { "content-type": "multipart/form-data; boundary=b", key: "k" };
      const upload = () => red.post("/in", `${part(1)}${part(2)}--b--\r\n`, headers);
      await red.api("ports/in/pause", {});
      await red.post("/in", "0", { "content-type": "text/plain" });
      assert.equal((await upload()).status, 503);
      await red.api("ports/in/start", {});
      await red.seenAtRest("out.out", 2);
      for (const _ of [1, 2]) {
        assert.equal((await upload()).status, 202);
        assert.deepEqual(await delivered("out.out"), [0, 1, 2]);
      }
    });
  }

  it("drops a repeat within an upload by a header that the document itself quotes", async () => {
    const settings = { format: "json", ...BY_KEY, ...promoted("jsonata", "req.headers.key") };
    await deploy(f.httpPort("in", settings, "out"), f.sink("out"));
    const part = (key) =>
      `--b\r\nContent-Disposition: form-data; name="doc"; filename="a.json"\r\n\r\n{"req":{"headers":{"key":${key}}}}\r\n`;
    await red.post("/in", `${[1, 2, 1].map(part).join("")}--b--\r\n`, {
      "content-type": "multipart/form-data; boundary=b",
    });
    await red.seenAtRest("out.out", 2);
    assert.deepEqual(
      payloads(red.probes["out.out"])
        .map(({ req }) => req.headers.key)
        .sort(),
      [1, 2],
    );
  });

  /** Splits each list, as the rows of the file "a", into a port that batches. Gives the rows that come to the probe. */
  async function rowsInBatches(nodes, probe, ...lists) {
    await deploy(
      f.node("split", "split", { arraySplt: 1, arraySpltType: "len" }, "batcher"),
      f.sendPort("batcher", { batchSize: 2, ordered: true }, "in"),
      ...nodes,
    );
    await red.api("ports/batcher/pause", {});
    red.send("split", ...lists.map((payload) => ({ filename: "a", payload })));
    await red.messages({ port: "batcher", state: "queued" }, lists.flat().length);
    await red.api("ports/batcher/start", {});
    await red.messagesAtRest({ port: "batcher", state: "done" }, lists.flat().length);
    return sorted(payloads(red.probes[probe]).flat());
  }

  it("lets in all the batches of a file that a split node has cut up, and none of a repeat", async () => {
    const nodes = [f.receivePort("in", { dedupeKey: "filename" }, "out"), f.sink("out")];
    assert.deepEqual(await rowsInBatches(nodes, "out.out", [1, 2, 3, 4, 5], [1, 2, 3, 4, 5]), [1, 2, 3, 4, 5]);
  });

  it("lets in all those batches where the port that makes them cannot see the key", async () => {
    const nodes = [f.receivePort("in", {}, []), subscriber("audit", { dedupeKey: "filename" })];
    assert.deepEqual(await rowsInBatches(nodes, "audit.seen", [1, 2, 3, 4, 5, 6]), [1, 2, 3, 4, 5, 6]);
  });

  it("does not take what an operator sends again for a duplicate of its original at a later port", async () => {
    await deploy(
      f.receivePort("in", { format: "json" }, "second"),
      f.receivePort("second", { dedupeKey: "payload.id" }, "out"),
      f.sink("out"),
    );
    await red.api("ports/out/pause", {});
    red.send("in", { payload: '{"id":1,"price":1}' });
    await red.messages({ port: "out", state: "queued" });
    const [original] = await red.messages({ port: "in", state: "done" });
    await red.api(`messages/${original.id}/resubmit`, { text: '{"id":1,"price":2}' });
    await red.messages({ port: "second", state: "done" }, 2);
    const [waiting] = await red.messages({ port: "out", state: "queued" });
    assert.equal((await red.api("messages/resume", { ids: [waiting.id], to: "in", again: true })).count, 1);
    await red.messages({ port: "second", state: "done" }, 3);
    red.send("in", { payload: '{"id":1,"price":3}' });
    await red.api("ports/out/start", {});
    assert.deepEqual(await delivered("out.out"), [{ id: 1, price: 2 }]);
  });

  const refusesUnrepaired = (id, ...results) => [
    f.sendPort(id, { retryRule: "none", routeFailures: results.length === 0 }, `${id}.check`, ...results),
    f.func(`${id}.check`, "return msg.isRepaired ? [msg] : [null, msg];", `${id}.out`, `${id}.refuse`),
    f.probe(`${id}.out`, `${id}.ack`),
    f.acknowledge(`${id}.ack`),
    f.acknowledge(`${id}.refuse`, "fail"),
  ];
  const repair = (to) => f.func("repair", "return { ...msg, isRepaired: true };", to);

  for (const [what, nodes] of [
    ["an error message", [...refusesUnrepaired("out"), f.deadLetter("dead", {}, "repair")]],
    [
      "a failed delivery's result",
      [
        ...refusesUnrepaired("out", "nack"),
        f.func("nack", "return msg.esb.outcome === 'ack' ? [null, msg] : [msg];", "repair", "end"),
        f.acknowledge("end"),
      ],
    ],
  ]) {
    it(`lets in ${what} that is wired back, and no repeat from the sender`, async () => {
      await deploy(f.receivePort("in", { dedupeKey: "payload" }, "out"), nodes, repair("in"));
      red.send("in", { payload: 1 });
      await red.messagesAtRest({ port: "in", state: "done" }, 2);
      red.send("in", { payload: 1 }, { payload: 2 });
      await red.messages({ port: "in", state: "done" }, 4);
      assert.deepEqual(await delivered("out.out"), [1, 2]);
    });
  }

  for (const [what, dedupeKey, nodes] of [
    [
      "a catch node",
      "payload",
      [
        f.func("first", "if (!msg.isRepaired) throw 'bad'; return msg;", "out"),
        f.node("catch", "catch", { scope: ["first"] }, "repair"),
        f.sink("out"),
      ],
    ],
    [
      "a branch that has changed its key",
      "topic",
      [
        f.func("first", "return msg.isRepaired ? [msg] : [null, { ...msg, topic: 'later' }];", "out", "repair"),
        f.sink("out"),
      ],
    ],
    [
      "another port's result, after a failed delivery",
      "payload",
      [
        refusesUnrepaired("first", "nack"),
        f.func("nack", "return msg.esb.outcome === 'ack' ? [null, msg] : [msg];", "remedy", "out"),
        f.sendPort("remedy", {}, "remedied", "repair"),
        f.acknowledge("remedied"),
        f.sink("out"),
      ],
    ],
  ]) {
    it(`lets in a message that comes back by ${what}, and no repeat from the sender`, async () => {
      await deploy(f.receivePort("in", { dedupeKey }, "first"), nodes.flat(), repair("in"));
      red.send("in", ...[1, 2, 1].map((payload) => ({ topic: `t${payload}`, payload })));
      await red.messages({ port: "in", state: "done" }, 4);
      assert.deepEqual(await delivered("out.out"), [1, 2]);
    });
  }

  it("drops repeats among the other documents that come back, and so ends a round of references", async () => {
    const follow = "return [msg, [1, 2, 3].filter((n) => n !== msg.payload).map((payload) => ({ ...msg, payload }))];";
    await deploy(
      f.receivePort("in", { dedupeKey: "payload" }, "follow"),
      f.func("follow", follow, "out", "in"),
      f.sink("out"),
    );
    red.send("in", { payload: 1 });
    await red.messages({ port: "in", state: "done" }, 7);
    assert.deepEqual(await delivered("out.out"), [1, 2, 3]);
  });

  it("drops a repeat that fails at the port like the first, and is wired back like it", async () => {
    await deploy(
      f.receivePort("in", { dedupeKey: "payload", retryRule: "none", routeFailures: true }, "check"),
      f.func("check", "if (!msg.isRepaired) throw 'bad'; return msg;", "out"),
      f.deadLetter("dead", {}, "repair"),
      repair("in"),
      f.sink("out"),
    );
    await red.api("ports/dead/pause", {});
    for (const count of [1, 2]) {
      red.send("in", { payload: 1 });
      await red.messages({ port: "dead" }, count);
    }
    await red.api("ports/dead/start", {});
    await red.messages({ port: "in", state: "done" }, 2);
    assert.deepEqual(await delivered("out.out"), [1]);
  });

  const inPairs = (to) =>
    f.node("esb-aggregator", "agg", { name: "agg", broker: "broker", key: "topic", until: "count", count: 2 }, to);

  it("lets in a group that is made again of corrected members, and no group of repeats", async () => {
    await deploy(
      f.receivePort("in", { format: "json" }, "agg"),
      inPairs("second"),
      f.receivePort("second", { dedupeKey: "topic" }, "out"),
      f.sink("out"),
    );
    const send = () => red.send("in", { topic: "a", payload: "1" }, { topic: "a", payload: "1" });
    await red.api("ports/out/pause", {});
    send();
    await red.messages({ port: "out", state: "queued" });
    for (const { id } of await red.messages({ port: "in", state: "done" }, 2))
      await red.api(`messages/${id}/resubmit`, { text: "2", again: true });
    await red.messages({ port: "second", state: "done" }, 2);
    send();
    await red.messages({ port: "second", state: "done" }, 3);
    await red.api("ports/out/start", {});
    assert.deepEqual((await delivered("out.out")).map(String).sort(), ["1,1", "2,2"]);
  });

  it("lets in all the groups that hold documents of one interchange, and none that holds only repeats", async () => {
    await deploy(
      f.receivePort("in", { ...SPLITS, ordered: true }, "agg"),
      inPairs("second"),
      f.receivePort("second", { dedupeKey: "topic" }, "out"),
      f.sink("out"),
    );
    for (const groups of [2, 5]) {
      red.send("in", { topic: "a", payload: JSON.stringify({ orders: [1, 2, 3, 4, 5] }) });
      await red.messages({ port: "second", state: "done" }, groups);
    }
    assert.deepEqual((await delivered("out.out")).map(String).sort(), ["1,2", "3,4", "5,1"]);
  });

  it("finds no key in a group whose members agree on only a part of theirs", async () => {
    await deploy(
      f.receivePort("in", {}, "key"),
      f.func("key", "msg.esb.properties.Key = { plant: 1, lot: msg.payload }; return msg;", "agg"),
      inPairs("second"),
      f.receivePort("second", BY_KEY, "out"),
      f.sink("out"),
    );
    red.send("in", ...[1, 2, 3, 4].map((payload) => ({ topic: "a", payload })));
    await red.messages({ port: "second", state: "done" }, 2);
    assert.deepEqual((await delivered("out.out")).flat().sort(), [1, 2, 3, 4]);
  });

  const keyed = (settings) => f.receivePort("second", { dedupeKey: "topic", ...settings }, "out");
  const inTwos = { batchSize: 2, batchWait: 60 };
  const failingOnce = (...orders) => [
    f.receivePort("in", { ...SPLITS, retryRule: "none" }, "check"),
    f.func(
      "check",
      `const seen = "n" + msg.payload;
      if ([${orders}].includes(msg.payload) && !context.get(seen)) throw context.set(seen, 1) ?? "bad";
      return msg;`,
      "agg",
    ),
    ...f.sink("out"),
  ];
  const sendOrders = (...orders) => red.send("in", { topic: "a", payload: JSON.stringify({ orders }) });
  const pairs = async () => (await delivered("out.out")).map((pair) => String(pair.sort())).sort();

  for (const [what, nodes] of [
    ["a group", [inPairs("second"), keyed()]],
    ["a batch", [f.sendPort("agg", inTwos, "second"), keyed()]],
  ]) {
    it(`lets in ${what} in which a resumed document follows a sender's repeat, and none of repeats only`, async () => {
      await deploy(failingOnce(3), nodes);
      sendOrders(1, 2, 3);
      const [{ id }] = await red.messages({ state: "suspended" });
      await red.seen("out.out");
      sendOrders(1);
      await red.messages({ port: "in", state: "done" }, 5);
      await red.api("messages/resume", { ids: [id] });
      await red.messages({ port: "second", state: "done" }, 2);
      sendOrders(2, 3);
      await red.messages({ port: "second", state: "done" }, 3);
      assert.deepEqual(await pairs(), ["1,2", "1,3"]);
    });

    it(`lets in ${what} in which a corrected message follows a repeat`, async () => {
      await deploy(f.receivePort("in", { format: "json" }, "agg"), nodes, f.sink("out"));
      const send = (payload) => red.send("in", { topic: "a", payload });
      send("1");
      send("2");
      await red.seen("out.out");
      const [{ id }] = await red.messages({ port: "in", state: "done" }, 2);
      send("3");
      await red.messages({ port: "in", state: "done" }, 3);
      await red.api(`messages/${id}/resubmit`, { text: "4", again: true });
      await red.messages({ port: "second", state: "done" }, 2);
      assert.deepEqual(await pairs(), ["1,2", "3,4"]);
    });

    it(`lets in ${what} with the last document of a repeat that has overtaken its original`, async () => {
      await deploy(failingOnce(1, 2, 3), nodes);
      sendOrders(1, 2, 3);
      const failed = await red.messages({ state: "suspended" }, 3);
      sendOrders(1, 2, 3);
      await red.seen("out.out");
      await red.messages({ port: "in", state: "done" }, 5);
      await red.api("messages/resume", { ids: failed.map(({ id }) => id) });
      await red.messages({ port: "second", state: "done" }, 3);
      const arrived = await pairs();
      assert.equal(arrived.length, 2);
      assert.deepEqual(new Set(arrived.join().split(",")), new Set(["1", "2", "3"]));
    });
  }

  it("lets in the results of failed deliveries that are gathered before they are wired back", async () => {
    await deploy(
      f.receivePort("in", { dedupeKey: "payload" }, "out"),
      refusesUnrepaired("out", "nack"),
      f.func("nack", "return msg.esb.outcome === 'ack' ? [null, msg] : [msg];", "agg", "end"),
      f.acknowledge("end"),
      inPairs("each"),
      f.func("each", "return [msg.payload.map((payload) => ({ ...msg, payload }))];", "repair"),
      repair("in"),
    );
    red.send("in", { topic: "a", payload: 1 }, { topic: "a", payload: 2 });
    await red.messages({ port: "in", state: "done" }, 4);
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });

  it("drops a sender's repeat of a message that the flow has tried again after a refusal", async () => {
    await deploy(
      f.receivePort("in", { dedupeKey: "filename", maxBacklog: 1 }, "out"),
      f.node("catch", "catch", { scope: ["in"] }, "refused"),
      f.probe("refused", "wait"),
      f.node("delay", "wait", { pauseType: "delay", timeout: 1, timeoutUnits: "hours" }, "in"),
      f.sink("out"),
    );
    await red.api("ports/in/pause", {});
    red.send("in", { payload: 0 });
    await red.messages({ port: "in", state: "queued" });
    red.send("in", { filename: "a", payload: 1 });
    await red.seen("refused");
    await red.api("ports/in/start", {});
    await red.seenAtRest("out.out");
    red.send("wait", { flush: true });
    await red.seenAtRest("out.out", 2);
    red.send("in", { filename: "a", payload: 1 });
    assert.deepEqual(await delivered("out.out"), [0, 1]);
  });

  it("lets a sender's repeat bring in a refused message whose sibling has the same payload", async () => {
    await deploy(
      f.receivePort("in", { dedupeKey: "filename", maxBacklog: 1 }, "out"),
      f.node("catch", "catch", { scope: ["in"] }, "refused"),
      f.probe("refused"),
      f.sink("out"),
    );
    const send = (_msgid, topic) => red.send("in", { _msgid, filename: "a", topic, payload: 1 });
    await red.api("ports/in/pause", {});
    red.send("in", { topic: "other", payload: 0 });
    await red.messages({ port: "in", state: "queued" });
    send("first", "billing");
    await red.seen("refused");
    await red.api("ports/in/start", {});
    await red.seenAtRest("out.out");
    for (const message of [
      ["first", "stock"],
      ["repeat", "billing"],
      ["repeat", "stock"],
    ]) {
      send(...message);
      await red.atRest();
    }
    assert.deepEqual(
      red.probes["out.out"].map(({ topic }) => topic),
      ["other", "stock", "billing"],
    );
  });

  const BY_NAME = {
    "on arrival": { dedupeKey: "filename" },
    "at an ordered port": { dedupeKey: "filename", ordered: true },
    "by a promotion": { ...BY_KEY, ...promoted("msg", "filename") },
    "for an interchange": { dedupeKey: "filename", ...SPLITS },
  };
  for (const [how, settings] of Object.entries(BY_NAME)) {
    it(`keeps a file that has a known name ${how} but other content, and drops repeats of both`, async () => {
      await deploy(f.receivePort("in", { format: "json", ...settings }, "out"), f.sink("out"));
      const orders = async () => sorted((await delivered("out.out")).flatMap((each) => each.orders ?? each));
      for (const [filename, order] of [
        ["a", 1],
        ["a", 2],
        ["a", 1],
        ["a", 2],
        ["b", 3],
      ]) {
        red.send("in", { filename, payload: JSON.stringify({ orders: [order] }) });
        await red.atRest();
      }
      assert.deepEqual(await orders(), [1, 3]);
      const kept = await red.messages({ state: "suspended" });
      assert.deepEqual(
        kept.map(({ failure }) => failure.reason),
        ["invalid"],
      );
      assert.match(kept[0].failure.description, /this name .* other content/);
      await red.api("messages/resume", { ids: [kept[0].id] });
      await red.seen("out.out", 3);
      assert.deepEqual(await orders(), [1, 2, 3]);
    });
  }

  async function sendFiles(...contents) {
    for (const payload of contents) {
      red.send("in", { filename: "a", payload });
      await red.atRest();
    }
  }

  async function resumeSuspended() {
    await red.atRest();
    const { messages } = await red.api("messages?state=suspended");
    for (const { id } of messages) await red.api("messages/resume", { ids: [id] });
  }

  it("lets in a resumed file of a known name again when the flow brings it back", async () => {
    await deploy(
      f.receivePort("in", { dedupeKey: "filename" }, "once"),
      f.func("once", "if (msg.isBack) return [msg]; msg.isBack = true; return [null, msg];", "out", "in"),
      f.sink("out"),
    );
    await sendFiles(1, 2);
    await resumeSuspended();
    await red.seen("out.out", 2);
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });

  it("keeps a file of a known name whose content has come only in a message that was terminated", async () => {
    await deploy(f.receivePort("in", { dedupeKey: "filename" }, "out"), f.sink("out"));
    await sendFiles(1, 2);
    const [{ id }] = await red.messages({ state: "suspended" });
    await red.api("messages/terminate", { ids: [id] });
    await sendFiles(2, 2);
    await resumeSuspended();
    await red.seen("out.out", 2);
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });

  it("keeps all the equal documents of a file that has a known name, and none of a repeat", async () => {
    await deploy(f.receivePort("in", { ...SPLITS, ...BY_KEY, ...promoted("msg", "filename") }, "out"), f.sink("out"));
    await sendFiles(...[[1], [2, 2], [2, 2]].map((orders) => JSON.stringify({ orders })));
    await resumeSuspended();
    await red.seen("out.out", 3);
    assert.deepEqual(await delivered("out.out"), [1, 2, 2]);
  });

  it("is freed by a message that a full port drops", async () => {
    const dropping = { maxBacklog: 1, whenFull: "drop-oldest" };
    await deploy(f.receivePort("in", { dedupeKey: "topic", ...dropping }, "out"), f.sink("out"));
    await red.api("ports/in/pause", {});
    red.send("in", { topic: "a", payload: 1 }, { topic: "b", payload: 2 });
    await red.messages({ port: "in", reason: "dropped" });
    await red.api("ports/in/start", {});
    await red.seenAtRest("out.out");
    red.send("in", { topic: "a", payload: 1 });
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });

  it("takes a value that stands for none for no key", async () => {
    await deploy(f.receivePort("in", { dedupeKey: "key" }, "out"), f.sink("out"));
    const blanks = [NaN, new Date(NaN), "  ", Buffer.alloc(0)];
    red.send("in", ...[...blanks, ...blanks].map((key, payload) => ({ key, payload })));
    assert.deepEqual(await delivered("out.out"), [0, 1, 2, 3, 4, 5, 6, 7]);
  });

  it("is freed by a message that is terminated before it has run", async () => {
    await deploy(f.receivePort("in", { dedupeKey: "topic" }, "out"), f.sink("out"));
    await red.api("ports/in/pause", {});
    red.send("in", { topic: "a", payload: 1 });
    const [{ id }] = await red.messages({ port: "in", state: "queued" });
    await red.api("messages/terminate", { ids: [id] });
    await red.api("ports/in/start", {});
    red.send("in", { topic: "a", payload: 2 });
    assert.deepEqual(await delivered("out.out"), [2]);
  });

  it("does not take an operator's second correction for a duplicate of the first", async () => {
    await deploy(f.receivePort("in", { format: "json", dedupeKey: "topic" }, "out"), f.sink("out"));
    red.send("in", { topic: "a", payload: "{" });
    const [{ id }] = await red.messages({ state: "suspended" });
    await red.api(`messages/${id}/resubmit`, { text: "1" });
    await red.seenAtRest("out.out");
    await red.api(`messages/${id}/resubmit`, { text: "2", again: true });
    assert.deepEqual(await delivered("out.out"), [1, 2]);
  });
}

describeFlows("A duplicate key @full", define);
