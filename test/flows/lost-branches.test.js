const assert = require("node:assert/strict");
const fs = require("node:fs");
const { newLog } = require("../support/destinations.js");
const f = require("../support/flows.js");
const { describeFlows, numbered, payloads, sorted, upTo } = require("../support/suite.js");

const { node, func } = f;
const page = (n) => `node.send({ payload: ${n} });`;
const after = (ms, code) => `setTimeout(() => { ${code} }, ${ms});`;
const SLEEP = "await new Promise((go) => setTimeout(go, 200));";

// Each gives a function's code, and the pages that it sends to its first output.
const WAITED_FOR = {
  "has node.done() in a comment": [`// node.done()\n${after(200, page(1))}`, [1]],
  "sends to a debug output first": [`node.send([null, msg]); ${after(200, page(1))}`, [1]],
  "sends one page now and two later": [page(1) + after(100, page(2) + after(100, page(3))), [1, 2, 3]],
  "calls node.done() before its timer": [`${after(200, page(1))} node.done();`, [1]],
  "calls node.done() in the first of two timers": [after(1, `${page(1)} node.done();`) + after(200, page(2)), [1, 2]],
  "starts its timer after an await": [`await null; ${page(1)} ${after(200, page(2))}`, [1, 2]],
  "sends at an interval": [
    "let n = 0; const timer = setInterval(() => { node.send({ payload: ++n }); if (n === 3) clearInterval(timer); }, 70);",
    [1, 2, 3],
  ],
};

const UNFOLLOWABLE = {
  "uses forEach(async …)": `${page(1)} [2, 3].forEach(async (n) => { ${SLEEP} ${page("n")} });`,
  "calls node.done() and then awaits": `node.done(); ${SLEEP} return msg;`,
  "sends now, and again when a promise is kept": `${page(1)} promisify(setTimeout)(200).then(() => { ${page(2)} });`,
};

describeFlows(
  "A branch beside a good one",
  (red) => {
    const beside = (nodes, port) => [
      f.broker(),
      f.receivePort("in", port, ["good", "b"]),
      ...nodes,
      node("debug", "log", {}),
      ...f.sink("good"),
      ...f.sink("out", { concurrency: 1 }),
    ];
    const failure = async () => {
      const [suspended] = await red.messages({ port: "in", state: "suspended" });
      await red.messagesAtRest({}, 1);
      return suspended.failure;
    };

    for (const [name, [code, pages]] of Object.entries(WAITED_FOR)) {
      it(`is waited for when a function ${name}`, async () => {
        const flow = beside([func("b", code, "out", "log")]);
        await red.reset(flow);
        red.send("in", {});
        await red.messages({ port: "in", state: "done" });
        await red.deploy(flow);
        await red.messagesAtRest({ port: "out", state: "done" }, pages.length);
        assert.deepEqual([...new Set(payloads(red.probes["out.out"]))], pages);
      });
    }

    it("is run again when a deploy clears a function's timer", async () => {
      const flow = beside([
        func(
          "b",
          `${page(1)} node.send([null, msg]); ${after("flow.get('wait') ?? 60000", page(2))} flow.set('wait', 1);`,
          "out",
          "begun",
        ),
        f.probe("begun"),
      ]);
      await red.reset(flow);
      red.send("in", {});
      await red.seen("begun");
      await red.deploy(flow);
      await red.messagesAtRest({ port: "out", state: "done" }, 2);
      assert.deepEqual(payloads(red.probes["out.out"]), [1, 2]);
    });

    it("does not wait for the timer of another message", async () => {
      await red.reset(beside([func("b", after("msg.payload", "node.send(msg); node.done();"), "out")]));
      red.send("in", { payload: 20 }, { payload: 50_000 });
      assert.deepEqual(payloads(await red.seenAtRest("out.out", 1, { active: 1 })), [20]);
    });

    it("fails alone for an error that names no message, if that is raised as it goes in", async () => {
      await red.reset(
        beside([func("b", `if (msg.payload === 2) return node.error("no"); ${SLEEP} return msg`, "out")]),
      );
      red.send("in", { payload: 1 }, { payload: 2 }, { payload: 3 });
      await red.messagesAtRest({ state: "done" }, 6);
      assert.deepEqual(payloads(red.probes["out.out"]), [1, 3]);
    });

    it("fails when a function's timer throws", async () => {
      await red.reset(beside([func("b", page(1) + after(30, `null.page; ${page(2)}`), "out")]));
      red.send("in", {});
      assert.match((await failure()).description, /function "b" raised an error/);
    });

    for (const [name, code] of Object.entries(UNFOLLOWABLE)) {
      it(`fails, and names the node, when a function ${name}`, async () => {
        await red.reset(beside([func("b", code, "out")]));
        red.send("in", {});
        assert.match((await failure()).description, /function "b" sends from a callback or promise.*Promise\.all/);
      });
    }

    const switchOn = (property, more) =>
      node(
        "switch",
        "b",
        { name: "b", property, propertyType: "jsonata", rules: [{ t: "true" }], outputs: 1, ...more },
        "out",
      );

    it("fails at a switch whose expression throws, and only for that message", async () => {
      await red.reset(beside([switchOn("$number(payload) % 2 = 1")]));
      red.send("in", { payload: 1 }, { payload: 2 }, { payload: "x" }, { payload: 3 });
      const [{ failure }] = await red.messages({ state: "suspended" });
      assert.match(failure.description, /switch "b" could not evaluate/);
      await red.messagesAtRest({ state: "done" }, 8);
      assert.deepEqual(sorted(payloads(red.probes["good.out"])), [1, 2, 3]);
      assert.deepEqual(payloads(red.probes["out.out"]), [1, 3]);
    });

    it("fails at a switch whose expression does not compile", async () => {
      await red.reset(beside([switchOn("payload >")]));
      red.send("in", { payload: 1 });
      assert.match((await failure()).description, /switch "b" takes no messages/);
    });

    it("is waited for in a switch's queue", async () => {
      await red.reset([
        f.broker(),
        f.receivePort("in", { concurrency: 64 }, "b"),
        switchOn("payload >= 0"),
        ...f.sink("out"),
      ]);
      red.send("in", ...numbered(200));
      await red.messagesAtRest({ state: "done" }, 400);
      assert.deepEqual(sorted(payloads(red.probes["out.out"])), upTo(200));
    });

    const filter = (to, more) => node("rbe", "b", { name: "b", func: "rbe", property: "payload", ...more }, to);

    it("is retried through a filter, which still drops a true repeat", async () => {
      const flaky = func("flaky", "if (msg.esb.attempt < 3) throw new Error('no'); return msg", "out");
      await red.reset(beside([filter("flaky"), flaky], { retryRule: "twice", ordered: true }));
      red.send("in", { payload: 1 }, { payload: 1 }, { payload: 2 });
      await red.messages({ port: "in", state: "done" }, 3);
      await red.messagesAtRest({ port: "out", state: "done" }, 2);
      assert.deepEqual(payloads(red.probes["out.out"]), [1, 2]);
    });

    it("fails at a filter that finds no number", async () => {
      await red.reset(beside([filter("out", { func: "deadband", gap: "1" })]));
      red.send("in", { payload: "x" });
      assert.match((await failure()).description, /rbe "b" found no number/);
    });

    it("keeps the lines that a file in node reads", async () => {
      const { file } = newLog();
      fs.writeFileSync(file, "a\nb");
      await red.reset(beside([node("file in", "b", { filename: file, filenameType: "str", format: "lines" }, "out")]));
      red.send("in", {});
      await red.messagesAtRest({ state: "done" }, 4);
      assert.deepEqual(payloads(red.probes["out.out"]), ["a", "b"]);
    });

    // Each is a core node, a payload that it passes on as the third, and one that it cannot work with.
    const CORE = [
      ["json", {}, "[1]", [1], "{"],
      ["yaml", {}, "- 1", [1], 5],
      ["xml", {}, "<a>1</a>", { a: "1" }, 5],
      ["csv", { spec: "rfc", sep: ",", temp: "n", multi: "mult", strings: true }, "1", [{ n: 1 }], 5],
      ["html", { tag: "p", ret: "text", as: "multi" }, "<p>1</p>", "1", "<b></b>"],
      ["range", { action: "scale", minin: 0, maxin: 1, minout: 0, maxout: 10 }, 1, 10, "x"],
      ["template", { template: "{{payload}}", field: "payload", output: "json" }, "1", 1, "x"],
      ["change", { rules: [{ t: "set", p: "payload", to: "$number(payload)", tot: "jsonata" }] }, "1", 1, "x"],
      ["split", { splt: ",", property: "payload" }, "1", "1", 5],
      ["sort", { order: "ascending", target: "payload", targetType: "msg", msgKeyType: "elem" }, [2, 1], [1, 2], 5],
      ["file in", { filename: "payload", filenameType: "msg", format: "utf8", sendError: false }, "/dev/null", "", ""],
    ];
    for (const [type, settings, good, result, bad] of CORE) {
      it(`passes ${type}, and fails there for a message that it cannot work with`, async () => {
        await red.reset(beside([node(type, "b", { name: "b", ...settings }, "out")]));
        red.send("in", { payload: good }, { payload: bad });
        const [{ failure }] = await red.messages({ state: "suspended" });
        assert.match(failure.description, new RegExp(`${type} "b"`));
        await red.messagesAtRest({ state: "done" }, 3);
        assert.deepEqual([payloads(red.probes["out.out"]), payloads(red.probes["good.out"])], [[result], [good]]);
      });
    }
  },
  ["SQLite", "Node-RED 5"],
);
