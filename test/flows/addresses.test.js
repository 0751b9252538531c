const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, numbered } = require("../support/suite.js");
const { until } = require("../support/wait.js");

/** Messages 0, 1, 4 and 5 are for "a", and 2, 3, 6 and 7 for "b". */
const customerOf = (n) => (n & 2 ? "b" : "a");
const EACH_HIS_OWN = { a: [0, 1, 4, 5], b: [2, 3, 6, 7] };

/** What each address got, given `[address, payloads]` for each batch. */
function byAddress(batches) {
  assert.ok(batches.length <= 4, "they still go in batches");
  const all = {};
  for (const [address, payloads] of batches) all[address] = [...(all[address] ?? []), ...payloads].sort();
  return all;
}

const UNUSABLE = [null, NaN, Infinity, new Date(NaN), { secret: 1 }, ["secret"], Buffer.from("secret")];

/** Each gives a port's settings, and what its destination has received. */
const PLACES = {
  "file name": async () => {
    const folder = scratchFolder();
    return [{ transport: "file", folder, fileName: "{{id}}.txt" }, () => fs.readdirSync(folder), "7.txt"];
  },
  URL: async (serve) => {
    const { url, requests } = await serve();
    return [{ transport: "http", url: `${url}/{{id}}` }, () => requests.map((request) => request.url), "/7"];
  },
  header: async (serve) => {
    const { url, requests } = await serve();
    const headers = [{ name: "x-id", value: "{{id}}" }];
    return [{ transport: "http", url, headers }, () => requests.map((request) => request.headers["x-id"]), "7"];
  },
};

describeFlows("Addresses", (red, serve) => {
  describe("A batch", () => {
    const withCustomer = (n) => ({ esb: { properties: { Customer: customerOf(n) } } });

    async function drain(flow, messages, { to = "out", done = 8 } = {}) {
      await red.reset([f.broker(), ...flow]);
      await red.api("ports/out/pause", {});
      red.send(to, ...messages);
      await red.messages({ port: "out", state: "queued" }, messages.length);
      await red.api("ports/out/start", {});
      await red.messagesAtRest({ port: "out", state: "done" }, done);
    }

    for (const ordered of [false, true]) {
      const port = { batchSize: 4, ordered };
      const at = `at an ${ordered ? "ordered" : "unordered"} port`;

      it(`holds only messages with one URL, ${at}`, async () => {
        const { url, requests } = await serve();
        const out = f.sendPort("out", { ...port, transport: "http", url: `${url}/{{Customer}}` });
        await drain([out], numbered(8, withCustomer));
        assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
      });

      it(`holds only messages with the same headers, ${at}`, async () => {
        const { url, requests } = await serve();
        const headers = [{ name: "X-Customer", value: "{{Customer}}" }];
        await drain([f.sendPort("out", { ...port, transport: "http", url, headers })], numbered(8, withCustomer));
        const batches = requests.map((each) => [each.headers["x-customer"], JSON.parse(each.text)]);
        assert.deepEqual(byAddress(batches), EACH_HIS_OWN);
      });

      it(`holds only messages with one file name, its id aside, ${at}`, async () => {
        const folder = red.path(`out-${ordered}`);
        const out = f.sendPort("out", { ...port, transport: "file", folder, fileName: "{{Customer}}-%MessageID%" });
        await drain([out], numbered(8, withCustomer));
        const batches = fs
          .readdirSync(folder)
          .map((name) => [name[0], JSON.parse(fs.readFileSync(`${folder}/${name}`))]);
        assert.deepEqual(byAddress(batches), EACH_HIS_OWN);
      });

      it(`holds only messages of one party, ${at}`, async () => {
        const from = f.receivePort("in", { partySource: "property", partyValue: "from", ordered: true }, "out");
        const messages = numbered(8, (n) => ({ from: customerOf(n) }));
        await drain([from, ...f.sink("out", port)], messages, { to: "in" });
        assert.deepEqual(
          byAddress(red.probes["out.out"].map(({ esb, payload }) => [esb.party, payload])),
          EACH_HIS_OWN,
        );
      });

      it(`holds only messages that a node on its wires sends to one address, ${at}`, async () => {
        const { url, requests } = await serve();
        const request = f.node("http request", "request", { method: "POST", ret: "txt" }, "ack");
        const messages = numbered(8, (n) => ({ url: `${url}/${customerOf(n)}`, topic: n }));
        await drain([f.sendPort("out", port, "request"), request, f.acknowledge()], messages);
        assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
      });
    }

    const request = (id, url) => f.node("http request", id, { method: "POST", ret: "txt", url }, "ack");
    const posts = (url) => [request("a", `${url}/a`), request("b", `${url}/b`), f.acknowledge()];
    const next = (url) => f.sendPort("next", { transport: "http", url: `${url}/{{Customer}}` });
    const switchOn = (property, propertyType) => {
      const rules = ["a", "b"].map((v) => ({ t: "eq", v, vt: "str" }));
      return f.node("switch", "next", { property, propertyType, rules, outputs: 2 }, "a", "b");
    };
    const byRank = [f.route("a", ["Rank", "<", "10"]), f.route("b", ["Rank", ">=", "10"])];
    const byName = { mode: "names", property: "topic", routes: [{ name: "a" }, { name: "b" }] };
    const promoting = (kind, expression) => (url) => [
      f.receivePort("next", { promote: [{ name: "To", kind, expression }] }, "last"),
      f.sendPort("last", { transport: "http", url: `${url}/{{To}}` }),
    ];
    const failingTo = (url) => [
      f.deadLetter("dead", {}, "a", "notices"),
      f.probe("notices"),
      request("a", url),
      f.acknowledge(),
    ];
    const BEHIND = {
      "a route table's filters": (url) => [f.routeTable("next", { routes: byRank }, "a", "b"), ...posts(url)],
      "a route table's names": (url) => [f.routeTable("next", byName, "a", "b"), ...posts(url)],
      "a switch": (url) => [switchOn("topic", "msg"), ...posts(url)],
      "a switch's expression": (url) => [switchOn("$lowercase(esb.properties.Customer)", "jsonata"), ...posts(url)],
      "the URL that a change node makes": (url) => {
        const rules = [{ t: "set", p: "url", pt: "msg", to: `"${url}/" & topic`, tot: "jsonata" }];
        return [f.node("change", "next", { rules }, "a"), request("a"), f.acknowledge()];
      },
      "a property that a change node sets for a route table": (url) => {
        const rules = [{ t: "set", p: "esb.properties.To", pt: "msg", to: "topic", tot: "msg" }];
        const routes = ["a", "b"].map((name) => f.route(name, ["To", "==", name]));
        return [
          f.node("change", "next", { rules }, "table"),
          f.routeTable("table", { routes }, "a", "b"),
          ...posts(url),
        ];
      },
      "a filter that also names a later receive port": (url) => {
        const from = ["ReceivePortName", "==", "next"];
        const routes = [f.route("a", from, ["Rank", "<", "10"]), f.route("b", from, ["Rank", ">=", "10"])];
        return [f.receivePort("next", {}, "table"), f.routeTable("table", { routes }, "a", "b"), ...posts(url)];
      },
      "the URL that a change node looks up": (url) => {
        const rules = [
          { t: "set", p: "urls", pt: "flow", to: JSON.stringify({ a: `${url}/a`, b: `${url}/b` }), tot: "json" },
          { t: "set", p: "url", pt: "msg", to: "urls[msg.topic]", tot: "flow" },
        ];
        return [f.node("change", "next", { rules }, "a"), request("a"), f.acknowledge()];
      },
      "the URL that a template makes": (url) => [
        f.node("template", "next", { field: "url", template: `${url}/{{topic}}` }, "a"),
        request("a"),
        f.acknowledge(),
      ],
      "the URL that a function makes": (url) => [
        f.func("next", `msg.url = "${url}/" + msg.topic.toLowerCase(); msg.batch = msg.esb.id; return msg`, "a"),
        request("a"),
        f.acknowledge(),
      ],
      "the output that a function chooses": (url) => [
        f.func(
          "next",
          'const { properties } = msg.esb; return properties.Customer === "a" ? [msg] : [null, msg]',
          "a",
          "b",
        ),
        ...posts(url),
      ],
      "a function that hands the message to other code": (url) => [
        f.func("next", `msg.url = "${url}/" + JSON.parse(JSON.stringify(msg)).topic; return msg`, "a"),
        request("a"),
        f.acknowledge(),
      ],
      "a value that a change node passes through the context": (url) => {
        const rules = [
          { t: "set", p: "to", pt: "flow", to: "topic", tot: "msg" },
          { t: "set", p: "site", pt: "msg", to: "to", tot: "flow" },
        ];
        return [f.node("change", "next", { rules }, "a"), request("a", `${url}/{{site}}`), f.acknowledge()];
      },
      "a URL from an environment variable": (url) => [
        {
          id: "plant",
          type: "group",
          z: "tab",
          env: [{ name: "TO", type: "str", value: `${url}/{{topic}}` }],
        },
        { ...request("next", "${TO}"), g: "plant" },
        f.acknowledge(),
      ],
      "what a map writes": (url) => [
        f.transform("next", { kind: "jsonata", source: '{ "to": topic, "rows": payload }' }, "unwrap"),
        f.func("unwrap", `return { url: "${url}/" + msg.payload.to, payload: msg.payload.rows }`, "a"),
        request("a"),
        f.acknowledge(),
      ],
      "the party that a receive port gives them": (url) => [
        f.receivePort("next", { partySource: "property", partyValue: "topic" }, "last"),
        f.sendPort("last", { transport: "http", url: `${url}/{{Party}}` }),
      ],
      "a property that a receive port promotes": promoting("msg", "topic"),
      "a property that a receive port promotes by an expression": promoting("jsonata", "$lowercase(topic)"),
      "the URL of a send port": (url) => [next(url)],
      "the URL of a send port's backup": (url) => [
        f.sendPort("next", { backup: "spare", retryRule: "none" }, "down"),
        f.func("down", 'throw new Error("down")', "ack"),
        f.acknowledge(),
        { ...next(url), id: "spare", name: "spare" },
      ],
      "what follows a receive port": (url) => [
        f.receivePort("next", {}, "last"),
        { ...next(url), id: "last", name: "last" },
      ],
    };

    for (const [kind, port, name] of [
      ["send", f.sendPort, "topic"],
      ["receive", f.receivePort, "esb.context.Customer"],
    ]) {
      it(`holds only messages that go one way by ${name} once they have failed at a later ${kind} port`, async () => {
        const { url, requests } = await serve();
        const flow = [
          f.sendPort("out", { batchSize: 4 }, "next"),
          port("next", { routeFailures: true, retryRule: "none" }, "down"),
          f.func("down", 'throw new Error("down")', "ack"),
          ...failingTo(`${url}/{{${name}}}`),
        ];
        await drain(
          flow,
          numbered(8, (n) => ({ ...withCustomer(n), topic: customerOf(n), filename: n })),
        );
        assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
      });
    }

    for (const [what, [before, to]] of Object.entries({
      "error messages": [[f.deadLetter("in", {}, "out"), f.sendPort("out", { batchSize: 4 }, "next")], "in"],
      "rows to be rejected": [
        [
          f.sendPort("out", { batchSize: 4 }, "rows"),
          f.node("split", "rows", {}, "dead"),
          f.deadLetter("dead", {}, "next"),
        ],
        "out",
      ],
    })) {
      it(`holds only ${what} that go one way once their handling has failed too`, async () => {
        const { url, requests } = await serve();
        const flow = [
          ...before,
          f.sendPort("next", { retryRule: "none" }, "down"),
          f.func("down", 'throw new Error("down")', "ack"),
          f.deadLetter("last", { level: "error" }, "a"),
          request("a", `${url}/{{topic}}`),
          f.acknowledge(),
        ];
        await drain(
          flow,
          numbered(8, (n) => ({ topic: customerOf(n) })),
          { to },
        );
        const got = {};
        for (const { url: path, text } of requests) (got[path.slice(1)] ??= []).push(...[JSON.parse(text)].flat());
        for (const payloads of Object.values(got)) payloads.sort();
        assert.deepEqual(got, EACH_HIS_OWN);
      });
    }

    for (const [name, having] of Object.entries({
      statusCode: (to) => ({ statusCode: to }),
      "error.source.name": (to) => ({ error: { message: "down", source: { name: to } } }),
    })) {
      it(`holds only messages that go one way by the ${name} that its run moves into the context`, async () => {
        const { url, requests } = await serve();
        const flow = [
          f.sendPort("out", { batchSize: 4 }, "next"),
          switchOn(`esb.context.${name}`, "msg"),
          ...posts(url),
        ];
        await drain(
          flow,
          numbered(8, (n) => having(customerOf(n))),
        );
        assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
      });
    }

    for (const [what, flow] of Object.entries(BEHIND)) {
      it(`holds only messages that go one way by ${what} behind its port`, async () => {
        const { url, requests } = await serve();
        const properties = (n) => ({ Customer: customerOf(n), Rank: 5 * (n & 2) });
        const messages = numbered(8, (n) => ({ topic: customerOf(n), esb: { properties: properties(n) } }));
        await drain([f.sendPort("out", { batchSize: 4 }, "next"), ...flow(url)], messages);
        assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
      });
    }

    const byTag = (tag) => (url) => [request("next", `${url}/{{{${tag}}}}`), f.acknowledge()];
    const byExpression = (expression) => (url) => [switchOn(expression, "jsonata"), ...posts(url)];
    const NAMES = {
      "a tag with an umlaut": byTag("esb.properties.Empfänger"),
      "a tag with a space": byTag("esb.properties.Ship To"),
      "an expression with an umlaut": byExpression("esb.properties.Empfänger"),
      "a tag in Chinese": byTag("esb.properties.客户"),
      "an expression with a name in backticks": byExpression("`ship-to`"),
      "an expression with a space in a name": byExpression("`ship to`"),
      "an expression that looks a name up": byExpression('$lookup($, "ship to")'),
      "an expression with an apostrophe in a comment": byExpression("/* the buyer's */ `ship-to` & ''"),
      "an expression that works out which name to look up": byExpression('$lookup($, "ship" & " to")'),
      "an expression with a wildcard": byExpression('*[$ in ["a", "b"]][0]'),
      "an item of a list that a change node makes": (url) => [
        f.node("change", "next", { rules: [{ t: "set", p: "to", to: "[`ship-to`]", tot: "jsonata" }] }, "choice"),
        { ...switchOn("to[0]", "msg"), id: "choice" },
        ...posts(url),
      ],
    };

    for (const [what, flow] of Object.entries(NAMES)) {
      it(`holds only messages that go one way by ${what}`, async () => {
        const { url, requests } = await serve();
        const to = (name) => ({
          "ship-to": name,
          "ship to": name,
          esb: { properties: { Empfänger: name, "Ship To": name, 客户: name } },
        });
        const messages = numbered(8, (n) => to(customerOf(n)));
        await drain([f.sendPort("out", { batchSize: 4 }, "next"), ...flow(url)], messages);
        assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
      });
    }

    it("holds messages with the same values for a node that is not known, and has only what they share", async () => {
      const messages = numbered(8, (n) => ({
        site: customerOf(n),
        req: { headers: { from: "plant", "content-length": n } },
        parts: { id: "rows", index: n },
        esb: { properties: { Order: n, Region: "EU" }, context: { Line: n } },
      }));
      await drain(f.sink("out", { batchSize: 4 }), messages);
      const batches = red.probes["out.out"];
      assert.deepEqual(byAddress(batches.map(({ site, payload }) => [site, payload])), EACH_HIS_OWN);
      for (const { req, esb } of batches.filter(({ payload }) => payload.length > 1))
        assert.deepEqual([req.headers, esb.properties, esb.context], [{ from: "plant" }, { Region: "EU" }, {}]);
    });

    it("keeps the columns of a sequence's first row at a csv node that has none of its own", async () => {
      const { url, requests } = await serve();
      const flow = [
        f.sendPort("out", { batchSize: 2, ordered: true }, "csv"),
        f.node("csv", "csv", { spec: "rfc", temp: "", hdrout: "once", ret: "\\n" }, "a"),
        request("a", url),
        f.acknowledge(),
      ];
      const rows = [
        { net: 1, tax: 2 },
        { net: 3, tax: 4 },
        { tax: 6, net: 5 },
        { tax: 8, net: 7 },
      ];
      const messages = rows.map((payload, index) => ({ payload, parts: { id: "rows", index, count: 4 } }));
      await drain(flow, messages, { done: 4 });
      assert.equal(requests.map(({ text }) => text).join(""), "net,tax\n1,2\n3,4\n5,6\n7,8\n");
    });

    it("loses no line of a sequence to a csv node that takes the first for the header", async () => {
      const flow = [
        f.sendPort("out", { batchSize: 2, ordered: true }, "lines"),
        f.func("lines", 'msg.payload = msg.payload.join("\\n"); return msg', "csv"),
        f.node("csv", "csv", { spec: "rfc", temp: "n", hdrin: true, multi: "one", skip: 0, strings: true }, "got"),
        ...f.sink("got"),
      ];
      const messages = ["n\n1", "2", "3", "4"].map((payload, index) => ({ payload, parts: { id: "lines", index } }));
      await drain(flow, messages, { done: 4 });
      assert.deepEqual(red.probes["got.out"].map(({ payload }) => payload.n).sort(), [1, 2, 3, 4]);
    });

    it("gives a later port no member's group as that of them all", async () => {
      await red.reset([
        f.broker(),
        f.node("esb-aggregator", "in", { name: "in", broker: "broker", key: "payload", count: 1 }, "out"),
        f.sendPort("out", { batchSize: 2, batchWait: 3600 }, "last"),
        ...f.sink("last"),
      ]);
      red.send("in", { payload: "a" }, { payload: "b" });
      const [{ payload, esb }] = await red.seen("last.out");
      assert.deepEqual([payload.flat().sort(), esb.group], [["a", "b"], undefined]);
    });

    it("does not go by its first member at a port that is given an address after it has stored the batch", async () => {
      const { url, requests } = await serve();
      const [broker, out] = [f.broker(), f.sendPort("out", { batchSize: 4, batchWait: 3600 }, "next")];
      await red.reset([broker, out, f.sendPort("next", { transport: "http", url })]);
      await red.api("ports/next/pause", {});
      red.send("out", ...numbered(4, withCustomer));
      await red.messages({ port: "next", state: "queued" });
      await red.deploy([broker, out, next(url)]);
      await red.api("ports/next/start", {});
      const [{ failure }] = await red.messagesAtRest({ port: "next", state: "suspended" });
      assert.match(failure.description, /"Customer"/);
      assert.deepEqual(requests, []);
    });

    it("holds only messages that the same subscribers take from a receive port behind its port", async () => {
      const subscriber = (name) => [
        f.receivePort(
          name,
          { source: "subscription", filter: f.route(name, ["Customer", "==", name]).filter },
          `to-${name}`,
        ),
        ...f.sink(`to-${name}`),
      ];
      const out = f.sendPort("out", { batchSize: 4, batchWait: 3600 }, "next");
      await red.reset([f.broker(), out, f.receivePort("next", {}, []), ...["a", "b"].flatMap(subscriber)]);
      red.send("out", ...numbered(8, (n) => ({ esb: { properties: { Customer: customerOf(n) } } })));
      for (const name of ["a", "b"])
        assert.deepEqual((await red.seen(`to-${name}.out`))[0].payload, EACH_HIS_OWN[name]);
    });

    it("holds only messages with the same request before subscribers", async () => {
      const { url, requests } = await serve();
      const { filter } = f.route("audit", ["ReceivePortName", "==", "next"]);
      const audit = [
        f.receivePort("audit", { source: "subscription", filter }, "a"),
        request("a", `${url}/{{req.headers.to}}`),
      ];
      await red.reset([
        f.broker(),
        f.sendPort("out", { batchSize: 4, batchWait: 3600 }, "next"),
        f.receivePort("next", {}, []),
        ...audit,
        f.acknowledge(),
      ]);
      red.send("out", ...numbered(8, (n) => ({ req: { headers: { to: customerOf(n) } } })));
      await red.messages({ port: "audit", state: "done" }, 2);
      assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
    });

    it("is not dropped by a receive port behind its port because its first member is a duplicate", async () => {
      const flow = [
        f.sendPort("out", { batchSize: 2, ordered: true }, "next"),
        f.receivePort("next", { dedupeKey: "topic" }, "got"),
      ];
      await drain(
        [...flow, ...f.sink("got")],
        numbered(4, (n) => ({ topic: "abac"[n] })),
        { done: 4 },
      );
      assert.deepEqual(red.probes["got.out"].flatMap(({ payload }) => payload).sort(), [0, 1, 3]);
    });

    it("is sorted again if a deploy changes the nodes behind its port while it fills", async () => {
      const { url, requests } = await serve();
      const flow = [f.broker(), f.sendPort("out", { batchSize: 4, batchWait: 3600 }, "next"), f.acknowledge()];
      const messages = numbered(8, (n) => ({ topic: customerOf(n), site: "a" }));
      await red.reset([...flow, request("next", `${url}/{{{site}}}`)]);
      red.send("out", ...messages.slice(0, 3));
      await red.messages({ state: "active" }, 3);
      await red.deploy([...flow, request("next", `${url}/{{{topic}}}`)], "nodes");
      red.send("out", ...messages.slice(3));
      await red.messages({ state: "done" }, 8);
      assert.deepEqual(byAddress(requests.map((each) => [each.url.slice(1), JSON.parse(each.text)])), EACH_HIS_OWN);
    });

    it("holds only messages with one key of an aggregator behind its port", async () => {
      const settings = { name: "next", broker: "broker", key: "topic", count: 1 };
      const flow = [f.sendPort("out", { batchSize: 4 }, "next"), f.node("esb-aggregator", "next", settings, "got")];
      await drain(
        [...flow, ...f.sink("got")],
        numbered(8, (n) => ({ topic: customerOf(n) })),
      );
      const groups = red.probes["got.out"].map(({ esb, payload }) => [esb.group.key, payload.flat()]);
      assert.deepEqual(byAddress(groups), EACH_HIS_OWN);
    });

    it("leaves out a message that has no address, which fails alone", async () => {
      const { url, requests } = await serve();
      const out = f.sendPort("out", { batchSize: 4, transport: "http", url: `${url}/{{Customer}}` });
      const messages = numbered(4, (n) => (n === 1 ? {} : { esb: { properties: { Customer: "a" } } }));
      await drain([out], messages, { done: 3 });
      const [{ failure }] = await red.messagesAtRest({ state: "suspended" });
      assert.match(failure.description, /"Customer"/);
      assert.deepEqual(
        requests.map(({ text }) => text),
        ["[0,2,3]"],
      );
    });
  });

  describe("A route by MessageType behind a map", () => {
    const BETWEEN = {
      "a reply": (url) => [f.sendPort("out", { transport: "http", url: `${url}/lookup` }, "map")],
      "a group of replies": (url) => [
        f.sendPort("out", { transport: "http", url: `${url}/lookup` }, "group"),
        f.node("esb-aggregator", "group", { name: "group", broker: "broker", count: 1 }, "map"),
      ],
      "a batch": () => [f.sendPort("out", { batchSize: 2 }, "map")],
      "a batch at a service": () => [
        f.sendPort("out", { transport: "service", toService: "far", batchSize: 2 }),
        f.receivePort("far", { source: "service" }, "map"),
      ],
    };

    async function routeTaken(between, promote) {
      const { url, requests } = await serve();
      const names = ["order", "invoice", "rush"];
      const routes = names.map((name) => f.route(name, ["MessageType", "==", name]));
      await red.reset([
        f.broker(),
        f.receivePort("in", { format: "xml", promote }, "out"),
        ...between(url),
        f.transform("map", { kind: "jsonata", source: '"<invoice/>"' }, "table"),
        f.routeTable("table", { routes }, ...names),
        ...names.map((name) => f.sendPort(name, { transport: "http", url: `${url}/${name}` })),
      ]);
      red.send("in", { payload: "<order/>", topic: "rush" });
      const mapped = () => requests.filter(({ text }) => text === "<invoice/>");
      await until(() => mapped().length > 0, "the map's result");
      return mapped().map((each) => each.url);
    }

    for (const [what, between] of Object.entries(BETWEEN)) {
      it(`goes by the type of what the map has made of ${what}`, async () => {
        assert.deepEqual(await routeTaken(between, []), ["/invoice"]);
      });
    }

    it("still goes by a value that the port has promoted under that name", async () => {
      const promote = [{ name: "MessageType", kind: "msg", expression: "topic" }];
      assert.deepEqual(await routeTaken(BETWEEN["a batch"], promote), ["/rush"]);
    });
  });

  describe("A property that has no form as text", () => {
    for (const [place, prepare] of Object.entries(PLACES)) {
      it(`fails its message at once in a ${place}, is named, and is no outage`, async () => {
        const [settings, received, good] = await prepare(serve);
        await red.reset([f.broker(), f.sendPort("out", { ...settings, retryRule: "quick" })]);
        red.send("out", ...[...UNUSABLE, 7].map((id) => ({ payload: "x", esb: { properties: { id } } })));
        const ended = await red.messagesAtRest({ state: "suspended,done" }, UNUSABLE.length + 1);
        assert.deepEqual(received(), [good]);
        for (const { attempts, failure } of ended.slice(0, -1)) {
          assert.equal(attempts, 1);
          assert.match(failure.description, new RegExp(`${place}.* needs the property "id", which is `));
          assert.doesNotMatch(failure.description, /secret/);
        }
        assert.doesNotMatch(red.log, /Deliveries are failing/);
      });
    }
  });
});
