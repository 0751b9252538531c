const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const openpgp = require("openpgp");
const f = require("../support/flows.js");
const { needSamples } = require("../support/needs.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, payloads } = require("../support/suite.js");
const { until } = require("../support/wait.js");
const { QUICK_START } = require("./support.js");

const UBL = "urn:oasis:names:specification:ubl:schema:xsd";
/** Documents are written 500 at a time, and released or discarded 1,000 at a time. This takes several steps of each. */
const LONG = 2200;
const XML = { "content-type": "application/xml" };
const amount = [{ name: "amount", kind: "xpath", expression: "/line", type: "number" }];
const bodyOf = async (red, { id }) => (await red.request("GET", `/esb/broker/messages/${id}/body`)).bytes;

describeFlows(
  "Documents",
  (red) => {
    const handler = [f.deadLetter("dl", {}, "errors"), f.probe("errors", "ack"), f.acknowledge()];

    describe("in an envelope of five with one invalid", () => {
      async function post(test, settings) {
        const ubl = path.join(needSamples(test), "ubl");
        const good = fs
          .readFileSync(path.join(ubl, "UBL-Invoice-2.1-Example-Trivial.xml"), "utf8")
          .replace(/<\?xml.*?\?>/, "");
        const envelope = `<batch>${[good, good, good.replace(/<cbc:ID>.*?<\/cbc:ID>/, ""), good, good].join("")}</batch>`;
        const port = {
          format: "xml",
          split: "/batch/*",
          schemas: [path.join(ubl, "xsd/maindoc/UBL-Invoice-2.1.xsd")],
          receipt: "routed",
          ...settings,
        };
        await red.reset([f.broker(), ...f.httpPort("in", port, "out"), ...f.sink("out")]);
        const { status, body } = await red.post("/in", envelope, XML);
        assert.deepEqual([status, body.reason], [422, "invalid"]);
        return envelope;
      }

      it("a standard interchange publishes none and suspends the whole", async function () {
        const envelope = await post(this, {});
        const [whole] = await red.messagesAtRest({});
        assert.deepEqual([whole.state, String(await bodyOf(red, whole))], ["suspended", envelope]);
      });

      it("a recoverable interchange publishes four and suspends one", async function () {
        await post(this, { recoverable: true });
        assert.equal((await red.api("messages?port=out")).messages.length, 4);
        const [bad] = await red.messagesAtRest({ state: "suspended" });
        assert.equal(bad.type, `${UBL}:Invoice-2#Invoice`);
        assert.match(bad.failure.description, /line \d+/);
      });
    });

    const count = [{ name: "n", kind: "jsonata", expression: "n", type: "number" }];
    for (const [settings, payload, place] of [
      [
        { format: "xml", split: "/all/line", promote: amount },
        "<all><line>1</line>\n<line>x</line></all>",
        /^Document 2 \(from line 2\): The/,
      ],
      [{ format: "json", split: "$", promote: count }, '[{"n":1},{"n":2},{"n":"x"}]', /^Document 3: The/],
      [{ format: "csv", split: "rows", promote: count }, "n,t\n1,a\nx,b\n", /^Line 3: The promoted/],
      [{ format: "csv", split: "rows" }, "n,t\n1,a\n2,b\n3\n", /^Line 4: The row/],
    ]) {
      it(`says where the bad document stood in ${JSON.stringify(payload)}, also after a resume`, async () => {
        await red.reset([f.broker(), f.receivePort("in", { ...settings, recoverable: true }, "ack"), f.acknowledge()]);
        red.send("in", { payload });
        const [bad] = await red.messages({ state: "suspended" });
        assert.match(bad.failure.description, place);
        assert.equal((await red.api("messages/resume", { ids: [bad.id] })).count, 1);
        const [again] = await red.messagesAtRest({ state: "suspended" });
        assert.equal(again.failure.description, bad.failure.description);
      });
    }

    it("keeps the envelope's values for a document that is resumed, and then edited", async () => {
      const promote = [...amount, { name: "from", expression: "@from", scope: "envelope" }];
      const port = { format: "xml", split: "/all/line", recoverable: true, promote };
      await red.reset([f.broker(), f.receivePort("in", port, "got"), f.probe("got", "ack"), f.acknowledge()]);
      red.send("in", { payload: '<all from="Acme"><line>x</line></all>' });
      const [bad] = await red.messages({ state: "suspended" });
      await red.api("messages/resume", { ids: [bad.id] });
      await red.messagesAtRest({ state: "suspended" });
      assert.equal((await red.api(`messages/${bad.id}`)).properties.from, "Acme");
      await red.api(`messages/${bad.id}/resubmit`, { text: "<line>2</line>" });
      const [{ esb }] = await red.seen("got");
      assert.deepEqual([esb.properties.from, esb.properties.amount], ["Acme", 2]);
    });

    async function allDoneOnce(total) {
      await until(async () => (await red.counts("in")).done >= total, `${total} messages to be done`);
      await red.atRest();
      assert.deepEqual(
        Object.entries(await red.counts("in")).filter(([, n]) => n > 0),
        [["done", total]],
      );
    }

    it("publishes none of a long interchange whose last document is bad, and all once that is put right", async () => {
      const broker = f.broker();
      const flow = (promote) => [
        broker,
        f.receivePort("in", { format: "xml", split: "/all/line", promote }, "ack"),
        f.acknowledge(),
      ];
      await red.reset(flow(amount));
      red.send("in", { payload: `<all>${"<line>1</line>".repeat(LONG)}<line>many</line></all>` });
      await red.messages({ state: "suspended", reason: "invalid" });
      await red.messagesAtRest({});
      await red.deploy(flow([]));
      await red.api("messages/resume", { where: {} });
      await allDoneOnce(LONG + 2);
    });

    it("publishes each document of an interchange once, although the process dies as it is split", async () => {
      await red.reset([
        f.broker(),
        f.receivePort("in", { format: "csv", split: "rows", concurrency: 256 }, "ack", "receipt"),
        f.probe("receipt"),
        f.acknowledge(),
      ]);
      red.send("in", { payload: `n\n${"1\n".repeat(20_000)}` });
      await red.seen("receipt");
      await red.status("in", /waiting/);
      await red.kill();
      await red.start();
      await allDoneOnce(20_001);
    });

    it("skips the pipeline when a split document that failed after it is resumed", async () => {
      const broker = f.broker();
      const flow = (promote, to) => [
        broker,
        f.receivePort("in", { format: "xml", split: "/all/line", promote }, to),
        ...f.sink("out"),
      ];
      await red.reset(flow(amount, []));
      red.send("in", { payload: "<all><line>5</line></all>" });
      await red.messages({ state: "suspended" });
      await red.deploy(flow([], "out"));
      await red.api("messages/resume", { where: {} });
      assert.equal((await red.seenAtRest("out.out"))[0].esb.properties.amount, 5);
    });

    describe("however they were saved", () => {
      const text = (encoding, prefix = "") => {
        const [tag, xmlns] = prefix ? [`${prefix}:`, `xmlns:${prefix}`] : ["", "xmlns"];
        return `<?xml version="1.0" encoding="${encoding}"?>\n<${tag}order ${xmlns}="urn:x">\n<${tag}name>Zoë</${tag}name>\n</${tag}order>`;
      };
      const forms = {
        plain: Buffer.from(text("UTF-8")),
        bom: Buffer.from(`\uFEFF${text("UTF-8")}`),
        utf16: Buffer.from(`\uFEFF${text("UTF-16")}`, "utf16le"),
        latin1: Buffer.from(text("ISO-8859-1"), "latin1"),
        crlf: Buffer.from(text("UTF-8").replaceAll("\n", "\r\n")),
        prefixed: Buffer.from(text("UTF-8", "p")),
      };
      const port = {
        format: "xml",
        namespaces: [{ prefix: "x", uri: "urn:x" }],
        promote: [{ name: "name", expression: "/x:order/x:name" }],
      };
      const onward = [f.transform("map", { kind: "xml-to-object" }, "out"), ...f.sink("out")];

      async function assertAllAlike() {
        const seen = await red.seenAtRest("out.out", Object.keys(forms).length);
        for (const { payload, esb } of seen)
          assert.deepEqual([payload, esb.type, esb.properties.name], [seen[0].payload, "urn:x#order", "Zoë"]);
        assert.equal(seen[0].payload.order.name, "Zoë");
      }

      it("give the same result from a folder", async () => {
        const folder = scratchFolder();
        for (const [name, bytes] of Object.entries(forms)) fs.writeFileSync(path.join(folder, `${name}.xml`), bytes);
        await red.reset([
          f.broker(),
          f.receivePort("in", { ...port, source: "folder", folder, settle: 0.05 }, "map"),
          ...onward,
        ]);
        await assertAllAlike();
        assert.deepEqual(
          red.probes["out.out"].map(({ esb }) => esb.properties.SourceFileName).toSorted(),
          Object.keys(forms)
            .map((name) => `${name}.xml`)
            .toSorted(),
        );
        await until(() => fs.readdirSync(folder).length === 0);
      });

      it("give the same result through an http in node that does not parse", async () => {
        await red.reset([f.broker(), ...f.httpPort("in", port, "map", { skipBodyParsing: true }), ...onward]);
        for (const bytes of Object.values(forms)) await red.post("/in", bytes, XML);
        await assertAllAlike();
      });

      it("give the same result, or say what to change, through one that does", async () => {
        await red.reset([f.broker(), ...f.httpPort("in", { ...port, receipt: "routed" }, "map"), ...onward]);
        for (const [name, bytes] of Object.entries(forms)) {
          const { status, body } = await red.post("/in", bytes, XML);
          if (name === "utf16" || name === "latin1")
            assert.match(body.description, /do not parse.*without parameters/i);
          else assert.equal(status, 202, name);
        }
        for (const { payload } of await red.seenAtRest("out.out", 4)) assert.equal(payload.order.name, "Zoë");
      });
    });

    it("takes a file that is written in two goes as one whole message", async () => {
      const folder = scratchFolder();
      await red.reset([
        f.broker(),
        f.receivePort("in", { format: "json", source: "folder", folder }, "out"),
        ...f.sink("out"),
      ]);
      fs.writeFileSync(path.join(folder, "a.json"), '{"a":');
      await red.api("ports");
      fs.appendFileSync(path.join(folder, "a.json"), "1}");
      assert.deepEqual(payloads(await red.seenAtRest("out.out")), [{ a: 1 }]);
    });

    it("stores each file of a folder once, although the process dies as it takes them", async () => {
      const folder = scratchFolder();
      await red.reset([
        f.broker(),
        f.receivePort("in", { source: "folder", folder, settle: 0.05 }, "ack", "receipt"),
        f.probe("receipt"),
        f.acknowledge(),
      ]);
      for (let n = 0; n < 300; n++) fs.writeFileSync(path.join(folder, `${n}.txt`), "same");
      await new Promise((resolve) => red.child.on("message", ({ probe }) => probe && resolve()));
      await red.kill();
      await red.start();
      await until(() => fs.readdirSync(folder).length === 0);
      await red.messagesAtRest({ state: "done" }, 300);
    });

    describe("that are encrypted", () => {
      let ours, theirs;
      const newKey = () => openpgp.generateKey({ userIDs: [{ name: "Test" }], passphrase: "open" });
      before(async () => ([ours, theirs] = [await newKey(), await newKey()]));
      const encrypt = async (text, { publicKey }) =>
        openpgp.encrypt({
          message: await openpgp.createMessage({ text }),
          encryptionKeys: await openpgp.readKey({ armoredKey: publicKey }),
        });
      const holding = ({ privateKey }) => ({ credentials: { decryptionKey: privateKey, passphrase: "open" } });
      const port = () => f.receivePort("in", { format: "json", routeFailures: true, ...holding(ours) }, "out");

      it("are decrypted, and fail in the form in which they came", async () => {
        await red.reset([f.broker(), port(), ...f.sink("out"), ...handler]);
        const bad = await encrypt("{", ours);
        red.send("in", { payload: await encrypt('{"a":1}', ours) }, { payload: bad });
        assert.deepEqual(
          [payloads(await red.seenAtRest("out.out")), payloads(await red.seenAtRest("errors"))],
          [[{ a: 1 }], [bad]],
        );
      });

      it("go, if that fails, only to a send port that holds the key", async () => {
        const flow = (...to) => [
          f.broker(),
          port(),
          ...f.sink("out"),
          f.deadLetter("dl", {}, to),
          ...f.sink("keyed", holding(ours)),
          ...f.sink("other", holding(theirs)),
          ...f.sink("plain"),
        ];
        const payload = await encrypt("{}", theirs);
        await red.reset(flow("keyed", "other", "plain"));
        red.send("in", { payload });
        assert.equal((await red.seen("keyed.out"))[0].esb.failure.reason, "decrypt");
        assert.deepEqual(
          (await red.messagesAtRest({}, 3)).map(({ port }) => port),
          ["in", "dl", "keyed"],
        );

        await red.reset(flow("plain"));
        red.send("in", { payload });
        await red.messagesAtRest({ port: "dl", state: "suspended" });
      });
    });
  },
  ["SQLite", "PostgreSQL"],
  QUICK_START,
);
