const assert = require("node:assert/strict");
const zlib = require("node:zlib");
const { envelope, fault: faultEnvelope, soapService } = require("../support/soap.js");
const { delivery } = require("./delivery.js");
const { httpRig } = require("./http-rig.js");

/** What the port does next, in the words of `statuses`. */
const verdictOf = ({ fault }) => (fault ? (fault.final ? "fail" : "retry") : "success");
const rules = (outcomes) => Object.entries(outcomes).map(([status, outcome]) => ({ status, outcome }));
const typed = (contentType, body, status) => ({ status, headers: { "content-type": contentType }, body });
const cutOff = (start) => (res) => void res.write(start, () => res.socket.end());
const inUtf16 = (text, order) => (order === "be" ? inUtf16(text).swap16() : Buffer.from(text, "utf16le"));

describe("what the HTTP transport makes of a reply", () => {
  const { serve, open } = httpRig();

  /** Gives a function that posts to a server which answers as it is told. A function as the answer is given `res`. */
  async function begin(settings, host) {
    let next;
    const server = await serve((_request, res) => (typeof next === "function" ? next(res) : next));
    const transport = await open(server.url, settings, host);
    return (answer, payload = "order", more = {}) => ((next = answer), transport.post(payload, more));
  }

  describe("statuses", () => {
    it("go by the exact entry, then by the class, then by the usual rule", async () => {
      const listed = [
        ...rules({ "4XX": "retry" }),
        ...rules({ 404: "success", 422: "fail", 202: "retry", 501: "fail" }),
      ];
      const post = await begin({ statuses: listed });
      const expected = {
        200: "success",
        202: "retry",
        400: "retry",
        404: "success",
        422: "fail",
        500: "retry",
        501: "fail",
      };
      for (const [status, verdict] of Object.entries(expected)) {
        assert.equal(verdictOf(await post(Number(status))), verdict, status);
      }
    });

    it("have a 409 retried only on a repeated attempt, unless it is listed", async () => {
      const [post, listing] = [await begin(), await begin({ statuses: rules({ 409: "success" }) })];
      assert.equal(verdictOf(await post(409)), "fail");
      assert.equal(verdictOf(await post(409, "order", { repeated: true })), "retry");
      assert.equal(verdictOf(await listing(409, "order", { repeated: true })), "success");
    });
  });

  describe("successWhen", () => {
    it("sees JSON, XML or text, with the status and headers", async () => {
      for (const [successWhen, good, bad] of [
        ["ok", typed("application/json", '{"ok":true}'), typed("application/json", '{"ok":false}')],
        ["payload.ok = true", typed("text/html", '\uFEFF {"ok":true}'), { body: '{"error":1}' }],
        ["$count($[ok]) = 2", { body: '[{"ok":true},{"ok":true}]' }, { body: '[{"ok":true},{"ok":false}]' }],
        ['R.Code = "0"', { body: inUtf16("\uFEFF<R><Code>0</Code></R>", "be") }, { body: "<R><Code>7</Code></R>" }],
        ['$contains(payload, "[OK]")', { body: "[OK] 4711" }, { body: "[NO]" }],
        ['msg != "failed"', { body: '{"msg":"done"}' }, { body: '{"msg":"failed"}' }],
        ["$not($exists(payload.error))", { body: '{"payload":{}}' }, { body: '{"payload":{"error":1}}' }],
        ["payload.ok", { body: '{"ok":true,"payload":{}}' }, { body: '{"ok":true,"payload":{"ok":false}}' }],
        ["statusCode = 204 or ok = true", 204, typed("application/json", "")],
        ['headers.`x-result` = "ok"', { headers: { "X-Result": "ok" } }, 200],
      ]) {
        const post = await begin({ successWhen });
        assert.equal(verdictOf(await post(good)), "success", successWhen);
        const refused = await post(bad);
        assert.deepEqual([verdictOf(refused), refused.reply.declines], ["fail", true], successWhen);
      }
    });

    it("delivers nothing on a reply that cannot be read, though the expression would hold", async () => {
      const post = await begin({ successWhen: "$not($exists(error))" });
      for (const [answer, verdict, words] of [
        [{ body: '{"error":' }, "fail", /not well-formed/],
        [typed("application/json", "Bad gateway"), "fail", /not well-formed/],
        [typed("text/html", "<html><br>Closed</html>"), "fail", /not well-formed/],
        [{ body: Buffer.of(0xff, 0) }, "fail", /not text/],
        [{ body: " ".repeat(5000) }, "fail", /maxMessageSize/],
        [cutOff("{}"), "retry", /cut off/],
        [{ headers: { "content-encoding": "gzip" }, body: "{}" }, "retry", /unpacked/],
      ]) {
        const outcome = await post(answer);
        assert.deepEqual([verdictOf(outcome), outcome.reply?.declines], [verdict, undefined]);
        assert.match(outcome.fault.description, words);
      }
    });

    it("delivers nothing when the time runs out before the reply has come", async () => {
      const timeout = new AbortController();
      // The server's write ends only once the transport has the status and is reading the body.
      const server = await serve((_request, res) => void res.write(Buffer.alloc(24e6), () => timeout.abort()));
      const transport = await open(server.url, { successWhen: "true" }, { maxBytes: 1e8 });
      const outcome = await transport.send(delivery(""), timeout.signal);
      assert.equal(verdictOf(outcome), "retry");
    });

    it("delivers nothing if the expression throws or gives no boolean, and quotes the reply only in the detail", async () => {
      for (const successWhen of ["missing", "state", "$number(state) > 0"]) {
        const outcome = await (await begin({ successWhen }))({ body: '{"state":"private"}' });
        assert.deepEqual([verdictOf(outcome), outcome.reply.declines], ["fail", undefined]);
        assert.doesNotMatch(outcome.fault.description, /private/);
        assert.match(outcome.fault.detail, /"state":"private"/);
      }
    });

    it("is asked about a listed success, and never turns a refusal into one", async () => {
      const post = await begin({ successWhen: "known", statuses: rules({ 409: "success" }) });
      const verdictFor = async (status, known) => verdictOf(await post({ status, body: JSON.stringify({ known }) }));
      assert.deepEqual(
        [await verdictFor(409, true), await verdictFor(409, false), await verdictFor(500, true)],
        ["success", "fail", "retry"],
      );
    });

    it("is a wrong setting if it is not JSONata", () =>
      assert.rejects(begin({ successWhen: "ok = " }), { name: "Setting", setting: "successWhen" }));
  });

  describe("compression", () => {
    const packed = (coding, body, status) => ({
      status,
      headers: { "content-type": "text/plain", "content-encoding": coding },
      body,
    });

    it("is undone, in a refusal too", async () => {
      const post = await begin();
      const packers = { gzip: zlib.gzipSync, deflate: zlib.deflateSync, br: zlib.brotliCompressSync };
      for (const [coding, pack] of Object.entries(packers)) {
        assert.equal((await post(packed(coding, pack("Zoë")))).reply.payload, "Zoë");
        assert.equal((await post(packed(coding, pack("Zoë"), 400))).fault.detail, "Zoë");
      }
      assert.equal((await post(packed("gzip", "", 204))).reply.payload, "");
    });

    it("gives no reply that unpacks to more than the limit", async () => {
      const post = await begin();
      assert.equal((await post(packed("gzip", zlib.gzipSync("a".repeat(4096))))).reply.payload.length, 4096);
      assert.deepEqual(await post(packed("gzip", zlib.gzipSync("a".repeat(4097)))), {});
    });
  });

  it("gives XML in another encoding as text whose labels say UTF-8", async () => {
    const post = await begin();
    const declared = (name) => `<?xml version="1.0" encoding="${name}"?><a>Zoë</a>`;
    for (const [contentType, body, passedOn] of [
      ["text/xml; charset=utf-16", inUtf16(`\uFEFF${declared("UTF-16")}`, "be"), "text/xml; charset=utf-8"],
      ["text/xml", Buffer.from(declared("ISO-8859-1"), "latin1"), "text/xml"],
    ]) {
      const { reply } = await post(typed(contentType, body));
      assert.deepEqual([reply.contentType, reply.payload], [passedOn, declared("UTF-8")]);
    }
  });

  it("hides a password that a refusal echoes, and leaves a success that holds the same word", async () => {
    const post = await begin({ user: "shop", password: "warehouse" });
    const { fault, reply } = await post(typed("text/plain", `warehouse ${btoa("shop:warehouse")}`, 403));
    assert.deepEqual([fault.detail, reply.payload], ["*** ***", "*** ***"]);
    assert.equal((await post(typed("text/plain", "in the warehouse"))).reply.payload, "in the warehouse");
  });

  describe("SOAP", () => {
    const order = (version) => envelope(version, "<o:Order>Zoë</o:Order>");

    it("labels an envelope as a service of its version demands", async () => {
      for (const [version, mediaType] of [
        ["1.1", "text/xml"],
        ["1.2", "application/soap+xml"],
      ]) {
        const server = await serve(soapService(version));
        const transport = await open(server.url);
        for (const [payload, charset, more] of [
          [order(version), "utf-8"],
          [`<?xml version="1.0"?>\n<!-- <Envelope > -->\n${envelope(version, "", "")}`, "utf-8"],
          [Buffer.from(`\uFEFF${order(version)}`), "utf-8", { contentType: "application/x-www-form-urlencoded" }],
          [inUtf16(`\uFEFF${order(version)}`, "be"), "utf-16"],
          [Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${order(version)}`, "latin1"), "iso-8859-1"],
        ]) {
          assert.equal((await transport.post(payload, more)).fault, undefined);
          assert.equal(server.requests.at(-1).headers["content-type"], `${mediaType}; charset=${charset}`);
        }
      }
    });

    it("sends the port's action, or else the sender's, where the version has it", async () => {
      const server = await serve();
      const own = [{ name: "SOAPAction", value: '"urn:own"' }];
      const sent11 = { contentType: "text/xml", soapAction: '"urn:sent"' };
      const sent12 = { contentType: 'application/soap+xml; action="urn:sent"' };
      for (const [payload, headers, more, expected] of [
        [order("1.1"), [], {}, ["text/xml; charset=utf-8", '""']],
        [order("1.1"), [], sent11, ["text/xml", '"urn:sent"']],
        [order("1.1"), own, sent11, ["text/xml", '"urn:own"']],
        [order("1.2"), [], sent12, [sent12.contentType, undefined]],
        [order("1.2"), own, sent12, ['application/soap+xml; action="urn:own"', '"urn:own"']],
        [
          '<Envelope xmlns="urn:post"/>',
          [],
          { type: "urn:post#Envelope" },
          ["application/xml; charset=utf-8", undefined],
        ],
      ]) {
        await (await open(server.url, { headers })).post(payload, more);
        const got = server.requests.at(-1).headers;
        assert.deepEqual([got["content-type"], got.soapaction], expected);
      }
    });

    it("fails on a fault under any status, and retries all but the sender's own", async () => {
      const post = await begin({ statuses: rules({ 404: "success" }), successWhen: "true" });
      for (const [version, code, prefix, verdict] of [
        ["1.1", "Client", "SOAP-ENV", "fail"],
        ["1.1", "Client.Auth.Expired", "", "fail"],
        ["1.1", "ClientGone", "s", "retry"],
        ["1.1", "Server.Client", "s", "retry"],
        ["1.2", "Sender", "", "fail"],
        ["1.2", "Receiver", "env", "retry"],
      ]) {
        const body = faultEnvelope(version, code, "No such article", prefix);
        for (const status of [200, 400, 404, 500]) {
          const outcome = await post(typed("text/xml", body, status));
          assert.deepEqual([verdictOf(outcome), outcome.reply.payload], [verdict, body], `${code} ${status}`);
          assert.ok(outcome.fault.detail.endsWith(`${code}: No such article`));
          assert.doesNotMatch(outcome.fault.description, /article|Gone|Expired/);
        }
      }
      const strict = await begin({ statuses: rules({ "5xx": "fail" }) });
      assert.equal(verdictOf(await strict({ status: 500, body: faultEnvelope("1.1", "Server") })), "fail");
    });

    it("finds a fault in UTF-16, compressed, mislabelled or beside attachments", async () => {
      const post = await begin();
      const xml = faultEnvelope("1.1", "Client", "Zoë");
      const part = `--b\r\nContent-Type: application/xop+xml\r\n\r\n${xml}\r\n--b--`;
      for (const answer of [
        typed("text/xml; charset=utf-16", inUtf16(`\uFEFF${xml}`)),
        typed("application/octet-stream", inUtf16(`<?xml version="1.0" encoding="UTF-16"?>${xml}`, "be")),
        typed("text/html", `<?xml version="1.0" encoding="UTF-16"?>${xml}`),
        { headers: { "content-encoding": "gzip" }, body: zlib.gzipSync(xml) },
        typed('multipart/related; type="application/xop+xml"; boundary="b"', part),
      ]) {
        const { fault } = await post(answer);
        assert.deepEqual([fault.final, fault.detail], [true, "s:Client: Zoë"]);
      }
    });

    it("takes nothing else for a fault", async () => {
      const post = await begin();
      for (const body of [
        envelope("1.1", "<o:Fault><faultcode>Client</faultcode></o:Fault>"),
        envelope("1.2", "<o:Log><s:Fault/></o:Log>"),
        envelope("1.1", "<!-- <s:Fault> --><o:Done><![CDATA[<s:Fault>]]></o:Done>"),
        "<Envelope><Body><Fault/></Body></Envelope>",
      ]) {
        assert.equal(verdictOf(await post(typed("text/xml", body), order("1.1"))), "success", body);
      }
    });

    it("retries when a reply that may be a fault cannot be read", async () => {
      const post = await begin();
      const long = faultEnvelope("1.1", "Server", "a".repeat(5000));
      for (const answer of [{ body: long }, { body: faultEnvelope("1.2", "Receiver", "a & b") }, cutOff("<s:Env")]) {
        assert.equal(verdictOf(await post(answer, order("1.1"))), "retry");
      }
      assert.equal(verdictOf(await post({ body: envelope("1.1", "a".repeat(5000)) }, order("1.1"))), "success");
    });
  });
});
