const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const zlib = require("node:zlib");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, payloads } = require("../support/suite.js");

const ORDER = "<order><name>Zoë</name></order>";
const latin = (text) => Buffer.from(text, "latin1");
const RAW = { skipBodyParsing: true };
const FORM = { "content-type": "multipart/form-data; boundary=b" };
const sentAs = (coding, type = "application/xml") => ({ "content-type": type, "content-encoding": coding });

/** Each part is its Content-Disposition's parameters with any further headers, and its content. */
function form(...parts) {
  const pieces = parts.flatMap(([head, content]) => [
    `--b\r\nContent-Disposition: form-data; ${head}\r\n\r\n`,
    content,
    "\r\n",
  ]);
  return Buffer.concat([...pieces, "--b--\r\n"].map((piece) => Buffer.from(piece)));
}
const file = (name, content, type = "text/plain") => [
  `name="doc"; filename="${name}"\r\nContent-Type: ${type}`,
  content,
];

const XML = '<?xml version="1.0" encoding="ISO-8859-1"?><n>Zoë</n>';
/** What is posted, its type, and what it is in the batch. */
const MEMBERS = [
  [Buffer.from('{"id":1,"n":"Zoë"}'), "application/json", '{"id":1,"n":"Zoë"}'],
  [Buffer.from('\uFEFF{"id":2}'), "application/json", '{"id":2}'],
  [latin("Zoë \x80"), "text/plain; charset=windows-1252", "Zoë €"],
  [Buffer.from("\uFEFFZoë", "utf16le"), "text/plain", "Zoë"],
  [latin(XML), "application/xml", XML],
  [latin("Zoë"), "text/plain", { base64: "Wm/r" }],
  [Buffer.from([0, 1, 2]), "application/octet-stream", { base64: "AAEC" }],
];

describeFlows(
  "a request from http in",
  (red, serve) => {
    /** Each port is its settings and those of its `http in`. All deliver to the probe "out.out". */
    const deploy = (ports, broker, more = []) =>
      red.reset([
        f.broker(broker),
        ...Object.entries(ports).flatMap(([id, [settings, http]]) => f.httpPort(id, settings, "out", http)),
        ...f.sink("out", { ordered: true }),
        ...more,
      ]);
    const delivered = (count) => red.seenAtRest("out.out", count);

    async function accepted(url, body, headers) {
      const answer = await red.post(url, body, headers);
      assert.equal(answer.status, 202, JSON.stringify(answer.body));
      return answer.body;
    }

    async function failed(url, body, headers, status, words, outcome = "failed") {
      const answer = await red.post(url, body, headers);
      assert.deepEqual([answer.status, answer.body.status], [status, outcome], String(words));
      assert.match(answer.body.description, words);
    }

    const routed = { receipt: "routed" };

    it("gives the document in a compressed body, with a format and with none", async () => {
      await deploy({ xml: [{ ...routed, format: "xml" }, RAW], none: [routed, RAW] });
      const bodies = [
        ["gzip", zlib.gzipSync(ORDER)],
        ["deflate", zlib.deflateSync(ORDER)],
        ["deflate", zlib.deflateRawSync(ORDER)],
        ["br", zlib.brotliCompressSync(ORDER)],
        ["GZIP, br", zlib.brotliCompressSync(zlib.gzipSync(ORDER))],
        ["UTF-8", Buffer.from(ORDER)],
      ];
      for (const [coding, body] of bodies)
        for (const url of ["/xml", "/none"]) await accepted(url, body, sentAs(coding));
      const seen = await delivered(2 * bodies.length);
      assert.deepEqual(
        payloads(seen),
        bodies.flatMap(() => [ORDER, Buffer.from(ORDER)]),
      );
      assert.equal(seen[1].req.headers["content-encoding"], undefined);
      assert.equal(seen[1].req.headers["content-length"], String(Buffer.byteLength(ORDER)));
    });

    it("undoes the compression once, whoever does it and however many ports follow", async () => {
      const archive = zlib.gzipSync(ORDER);
      await deploy({ parsed: [routed] }, {}, [
        ...f.httpPort("first", routed, "second", RAW),
        f.receivePort("second", {}, "out"),
        f.node("http in", "own.in", { url: "/own", method: "post", ...RAW }, "replace"),
        f.func("replace", "msg.payload = Buffer.from('own'); return msg;", "own"),
        ...f.httpPort("own", routed, "out").slice(1),
      ]);
      await accepted("/parsed", zlib.gzipSync('{"id":1}'), sentAs("gzip", "application/json"));
      await accepted("/parsed", zlib.gzipSync("%PDF"), sentAs("gzip", "application/octet-stream"));
      await accepted("/parsed", archive, { "content-type": "application/octet-stream" });
      await accepted("/own", archive, sentAs("gzip"));
      await accepted("/first", zlib.gzipSync(archive), sentAs("gzip", "application/gzip"));
      const seen = await delivered(5);
      assert.deepEqual(payloads(seen), [{ id: 1 }, Buffer.from("%PDF"), archive, Buffer.from("own"), archive]);
      assert.equal(seen[0].req.headers["content-encoding"], undefined);
    });

    it("keeps what it cannot read, and tells the sender why", async () => {
      const two = form(file("a", "1"), file("b", "2"));
      const ports = {
        raw: [{}, RAW],
        parsed: [{}],
        upload: [{}, { upload: true }],
        reply: [{ receipt: "reply" }, RAW],
      };
      await deploy(ports, { maxMessageSize: 1 });
      const packed = zlib.gzipSync(ORDER);
      const large = Buffer.alloc(2 ** 20 + 1);
      await failed("/raw", zlib.gzipSync(large), sentAs("gzip"), 413, /decompressed.*maxMessageSize/);
      await failed("/raw", packed.subarray(0, -9), sentAs("gzip"), 422, /cut off/);
      await failed("/raw", packed, sentAs("compress"), 415, /gzip, deflate or br/);
      await failed("/raw", packed, sentAs("gzip,gzip,gzip"), 415, /not supported/);
      await failed("/parsed", packed, sentAs("gzip"), 422, /Do not parse request body/);
      await failed("/parsed", latin(ORDER), { "content-type": "text/xml" }, 422, /Do not parse request body/);
      const curl = { "content-type": "application/x-www-form-urlencoded" };
      await failed("/parsed", Buffer.from('{"id":1}'), curl, 422, /Content-Type that fits/);
      await failed("/raw", two.subarray(0, -9), FORM, 422, /cut off/);
      await failed("/raw", two, { "content-type": "multipart/form-data" }, 422, /boundary/);
      await failed("/raw", form(file("a", "1"), ['name="a" "', "2"]), FORM, 422, /Content-Disposition/);
      await failed("/raw", form(['name="a"', latin("Zoë")]), FORM, 422, /Part 1 .* filename/);
      await failed("/raw", form(...Array.from({ length: 1001 }, () => file("a", "1"))), FORM, 413, /1000 parts/);
      await failed("/upload", form(file("a", "1"), file("b", large)), FORM, 413, /maxMessageSize/, "refused");
      await failed("/upload", form(['name="a"\r\nContent-Type: application/octet-stream', "1"]), FORM, 422, /no file/);
      await failed("/reply", two, FORM, 422, /one file/);
      await red.messagesAtRest({ state: "suspended", reason: "malformed" }, 14);
      await red.messagesAtRest({}, 14);
    });

    it("loses no body that it cannot read in a flow that answers the sender by itself", async () => {
      await deploy({}, { maxMessageSize: 1 }, [
        f.node("http in", "http", { url: "/in", method: "post", ...RAW }, ["answer", "in", "out"]),
        f.func("answer", "msg.res._res.status(202).end();"),
        f.receivePort("in", { dedupeKey: "req.headers.key" }, "out"),
      ]);
      const cut = zlib.gzipSync(ORDER).subarray(0, -9);
      await accepted("/in", cut, { ...sentAs("gzip"), key: "1" });
      const kept = await red.messagesAtRest({ state: "suspended", reason: "malformed" }, 2);
      for (const { failure } of kept) assert.match(failure.description, /cut off/);
      await red.api("messages/resume", { ids: kept.map(({ id }) => id) });
      assert.deepEqual(payloads(await delivered(2)), [cut, cut]);

      // The second file is within the limit, but its message is not.
      const upload = form(file("a", "1"), file("b", Buffer.alloc(2 ** 20 - 250)));
      await accepted("/in", zlib.gzipSync(upload), { ...FORM, "content-encoding": "gzip" });
      const wholes = await red.messagesAtRest({ state: "suspended" }, 2);
      for (const { failure } of wholes) assert.match(failure.description, /Not all .* maxMessageSize/);
      assert.deepEqual(payloads(await delivered(4)).slice(2), [Buffer.from("1"), Buffer.from("1")]);
    });

    it("gives an uploaded file with its name, type and fields, whatever http in is set to", async () => {
      const settings = { a: {}, b: RAW, c: { upload: true }, d: { upload: true, ...RAW } };
      await deploy(Object.fromEntries(Object.entries(settings).map(([id, http]) => [id, [routed, http]])));
      const bytes = latin("\xFF\0--b\r\n");
      const noFile = file("", "", "application/octet-stream");
      const body = form(
        ['name="to"', "Zoë"],
        file("../Müller.pdf", bytes, "application/pdf"),
        ['name="to"', "Al"],
        noFile,
      );
      for (const id of Object.keys(settings)) await accepted(`/${id}`, body, FORM);
      await accepted("/b", zlib.gzipSync(body), { ...FORM, "content-encoding": "gzip" });
      for (const { payload, fields, req, esb } of await delivered(5)) {
        assert.deepEqual([payload, fields, req.files], [bytes, { to: ["Zoë", "Al"] }, undefined]);
        assert.equal(req.headers["content-type"], "application/pdf");
        assert.deepEqual([esb.properties.SourceFileName, esb.properties.FormField], ["Müller.pdf", "doc"]);
      }
    });

    it("reads each part in its own charset, and a form with no file as its fields", async () => {
      await deploy({ csv: [{ ...routed, format: "csv" }], none: [routed, RAW] });
      const type = "text/csv; charset=windows-1252";
      const field = [`name="sign"\r\nContent-Type: ${type}`, latin("\x80")];
      await accepted("/csv", form(file("a.csv", latin("n\r\nZoë\r\n"), type), field), FORM);
      await accepted("/none", form(field, ['name="b"\r\nContent-Transfer-Encoding: base64', "QUJD"]), FORM);
      const seen = await delivered(2);
      assert.deepEqual([seen[0].fields, ...payloads(seen)], [{ sign: "€" }, [{ n: "Zoë" }], { sign: "€", b: "ABC" }]);
    });

    it("makes a message of each file, and answers for each", async () => {
      const port = { ...routed, format: "json", dedupeKey: "req.headers.idempotency-key" };
      await deploy({ in: [port, { upload: true }] });
      const body = form(file("a.json", "1"), file("b.json", "2"));
      const statuses = ({ files }) => files.map(({ name, status }) => `${name} ${status}`);
      const headers = { ...FORM, "idempotency-key": "k" };
      assert.deepEqual(statuses(await accepted("/in", body, headers)), ["a.json routed", "b.json routed"]);
      assert.deepEqual(statuses(await accepted("/in", body, headers)), ["a.json duplicate", "b.json duplicate"]);
      const mixed = await red.post("/in", form(file("c.json", "3"), file("d.json", "{")), FORM);
      assert.deepEqual([mixed.status, ...statuses(mixed.body)], [422, "c.json routed", "d.json failed"]);
      assert.deepEqual(payloads(await delivered(3)).toSorted(), [1, 2, 3]);
    });

    it("is read where http in expects an upload and leaves any other body unread", async () => {
      await deploy({ in: [routed, { upload: true }] }, { maxMessageSize: 1 }, [
        f.node("http in", "late.in", { url: "/late", method: "post", upload: true }, "answer"),
        f.func("answer", "msg.req.on('end', () => node.send(msg)); msg.res._res.end();", "late"),
        f.receivePort("late", {}, "out", "receipt"),
        f.probe("receipt"),
      ]);
      await accepted("/in", latin(ORDER), { "content-type": "text/xml" });
      await accepted("/in", zlib.gzipSync(ORDER), sentAs("gzip"));
      await accepted("/in", Buffer.from("{}"), { "content-type": "application/json" });
      await failed("/in", Buffer.alloc(2 ** 21), { "content-type": "text/xml" }, 413, /maxMessageSize/, "refused");
      await red.post("/late", Buffer.from(ORDER), { "content-type": "text/xml" });
      assert.match((await red.seen("receipt"))[0].payload.description, /dropped this body/);
      assert.deepEqual(payloads(await delivered(3)), [latin(ORDER), Buffer.from(ORDER), {}]);
    });

    it("is unpacked for each port that it is wired to, a send port included", async () => {
      const httpIn = f.node("http in", "http", { url: "/in", method: "post", upload: true }, ["in", "out"]);
      await deploy({}, {}, [httpIn, ...f.httpPort("in", routed, "out").slice(1)]);
      await accepted("/in", form(['name="a[b]"', "1"], file("a.xml", ORDER)), FORM);
      await accepted("/in", zlib.gzipSync(ORDER), sentAs("gzip"));
      const seen = await delivered(4);
      assert.deepEqual(payloads(seen), Array(4).fill(Buffer.from(ORDER)));
      assert.equal(seen.filter(({ esb }) => esb.properties.SourceFileName === "a.xml").length, 2);
    });

    it("joins a batch as its text, or else as base64, by HTTP, in a file and through http request, and stays bytes on the wires", async () => {
      const [direct, wired, folder] = [await serve(), await serve(), scratchFolder()];
      const batch = { batchSize: MEMBERS.length, batchWait: 600, ordered: true };
      await red.reset([
        f.broker(),
        ...f.httpPort("in", { ordered: true }, ["http", "file", "wire"], { skipBodyParsing: true }),
        f.sendPort("http", { ...batch, transport: "http", url: direct.url }),
        f.sendPort("file", { ...batch, transport: "file", folder, fileName: "batch.json" }),
        f.sendPort("wire", batch, ["bytes", "request"]),
        f.probe("bytes"),
        f.node("http request", "request", { method: "POST", url: wired.url, ret: "txt" }, "ack"),
        f.acknowledge(),
      ]);
      for (const [bytes, type] of MEMBERS) await red.post("/in", bytes, { "content-type": type });
      await red.messages({ state: "done" }, 4 * MEMBERS.length);
      const file = fs.readFileSync(path.join(folder, "batch.json"), "utf8");
      for (const text of [direct.requests[0].text, wired.requests[0].text, file]) {
        assert.deepEqual(
          JSON.parse(text),
          MEMBERS.map(([, , member]) => member),
        );
      }
      assert.deepEqual(payloads(await red.seen("bytes")), [MEMBERS.map(([bytes]) => bytes)]);
    });

    const nameIn = ({ text }) => /<name>(.*)<\/name>/.exec(text)[1];
    const LATIN = { "content-type": "text/xml; charset=iso-8859-1" };
    const SOURCES = {
      "http in": (to) => f.httpPort("in", {}, to, RAW),
      "the HTTP source": (to) => [f.receivePort("in", { source: "http", url: "/in" }, to)],
    };
    for (const [source, from] of Object.entries(SOURCES)) {
      it(`is in its charset, and the UTF-8 that takes its place is not, behind ${source}`, async () => {
        const headers = { "content-type": "application/octet-stream" };
        const lookup = await serve(() => ({ headers, body: "<invoice><name>Jürgen</name></invoice>" }));
        const { url, requests } = await serve();
        await red.reset([
          f.broker(),
          ...from(["read", "transport", "request", "cut"]),
          f.sendPort("transport", { transport: "http", url: lookup.url }, "read"),
          f.node("http request", "request", { method: "POST", url: lookup.url, ret: "bin" }, "read"),
          f.func("cut", "msg.payload = msg.payload.subarray(7, -8); return msg", "read"),
          f.receivePort("read", { format: "xml" }, "out"),
          f.sendPort("out", { transport: "http", url }),
        ]);
        await red.post("/in", latin(ORDER), LATIN);
        await red.messages({ port: "out", state: "done" }, 4);
        assert.deepEqual(requests.map(nameIn).sort(), ["Jürgen", "Jürgen", "Zoë", "Zoë"]);
      });

      it(`is told from the UTF-8 that takes its place also in the rows of a batch, behind ${source}`, async () => {
        const headers = { "content-type": "application/octet-stream" };
        const lookup = await serve(() => ({ headers, body: "<name>Jürgen</name>" }));
        const { url, requests } = await serve();
        const batch = { batchSize: 2, batchWait: 60 };
        await red.reset([
          f.broker(),
          ...from(["own", "transport"]),
          f.sendPort("own", batch, "rows"),
          f.sendPort("transport", { transport: "http", url: lookup.url }, ["replies", "far"]),
          f.sendPort("replies", batch, "rows"),
          f.sendPort("far", { ...batch, transport: "service", toService: "lists" }),
          f.receivePort("lists", { source: "service" }, "rows"),
          f.node("split", "rows", { arraySplt: 1, arraySpltType: "len" }, "read"),
          f.receivePort("read", { format: "xml" }, "out"),
          f.sendPort("out", { transport: "http", url }),
        ]);
        for (const name of ["Zoë", "Zoë Li"]) await red.post("/in", latin(`<name>${name}</name>`), LATIN);
        await red.messages({ port: "out", state: "done" }, 6);
        assert.deepEqual(requests.map(nameIn).sort(), [...Array(4).fill("Jürgen"), "Zoë", "Zoë Li"]);
      });

      it(`is told from the UTF-8 of a reply to its batch, behind ${source}`, async () => {
        const headers = { "content-type": "text/xml; charset=utf-8" };
        const lookup = await serve(() => ({ headers, body: "<name>Jürgen</name>" }));
        const { url, requests } = await serve();
        const batch = { batchSize: 2, batchWait: 60 };
        await red.reset([
          f.broker(),
          ...from(["near", "far"]),
          f.sendPort("near", batch, ["request", "rows"]),
          f.sendPort("far", { ...batch, transport: "service", toService: "lists" }),
          f.receivePort("lists", { source: "service" }, ["request", "rows"]),
          f.node("http request", "request", { method: "POST", url: lookup.url, ret: "bin" }, "read"),
          f.node("split", "rows", { arraySplt: 1, arraySpltType: "len" }, "read"),
          f.receivePort("read", { format: "xml" }, "out"),
          f.sendPort("out", { transport: "http", url }),
        ]);
        // The bytes of the second would pass for UTF-8.
        for (const name of ["Zoë", "CAFÉ®"]) await red.post("/in", latin(`<name>${name}</name>`), LATIN);
        await red.messages({ port: "out", state: "done" }, 6);
        assert.deepEqual(requests.map(nameIn).sort(), ["CAFÉ®", "CAFÉ®", "Jürgen", "Jürgen", "Zoë", "Zoë"]);
      });
    }

    const inChunks = (body, headers) =>
      fetch(`${red.url}/in`, { method: "POST", headers, body: new Blob([body]).stream(), duplex: "half" });
    const WITH_NO_TELLING_LENGTH = {
      "a chunked request": [RAW, () => inChunks(latin(ORDER), LATIN), "Zoë"],
      "a chunked request that http in has made text of": [{}, () => inChunks(ORDER.replace("ë", "e"), LATIN), "Zoe"],
      "a request of the same length": [RAW, () => red.post("/in", latin(ORDER.replace("ë", "ë Li")), LATIN), "Zoë Li"],
    };
    for (const [request, [http, post, own]] of Object.entries(WITH_NO_TELLING_LENGTH)) {
      it(`is told from the UTF-8 that takes its place, for ${request}`, async () => {
        const headers = { "content-type": "application/octet-stream" };
        const lookup = await serve(() => ({ headers, body: "<order><name>Jörg </name></order>" }));
        const { url, requests } = await serve();
        await red.reset([
          f.broker(),
          ...f.httpPort("in", {}, ["read", "transport"], http),
          f.sendPort("transport", { transport: "http", url: lookup.url }, "read"),
          f.receivePort("read", { format: "xml" }, "out"),
          f.sendPort("out", { transport: "http", url }),
        ]);
        await post();
        await red.messages({ port: "out", state: "done" }, 2);
        assert.deepEqual(requests.map(nameIn).sort(), ["Jörg ", own]);
      });
    }

    it("keeps its charset in chunks, also where its bytes would pass for UTF-8", async () => {
      const { url, requests } = await serve();
      await red.reset([
        f.broker(),
        ...f.httpPort("in", {}, "read", RAW),
        f.receivePort("read", { format: "xml" }, "out"),
        f.sendPort("out", { transport: "http", url }),
      ]);
      await inChunks(latin("<name>\xD2\xB6</name>"), { "content-type": "text/xml; charset=gbk" });
      await red.messages({ port: "out", state: "done" });
      assert.deepEqual(requests.map(nameIn), ["叶"]);
    });

    it("keeps an East Asian charset in a line that would pass for UTF-8, but not in a reply", async () => {
      const headers = { "content-type": "application/octet-stream" };
      const lookup = await serve(() => ({ headers, body: "<name>Jörg</name>" }));
      const { url, requests } = await serve();
      await red.reset([
        f.broker(),
        f.receivePort("in", { source: "http", url: "/in" }, ["lines", "transport", "other"]),
        f.node("split", "lines", { splt: "[10]", spltType: "bin" }, "read"),
        f.sendPort("transport", { transport: "http", url: lookup.url }, "read"),
        f.func("other", 'msg.payload = Buffer.from("<name>李明</name>"); return msg', "read"),
        f.receivePort("read", { format: "xml" }, "out"),
        f.sendPort("out", { transport: "http", url }),
      ]);
      const lines = latin("<name>\xD2\xB6\xC6\xBD</name>\n<name>\xCD\xF5\xB7\xBC</name>");
      await red.post("/in", lines, { "content-type": "text/plain; charset=gbk" });
      await red.messages({ port: "out", state: "done" }, 4);
      assert.deepEqual(requests.map(nameIn).sort(), ["Jörg", "叶平", "李明", "王芳"]);
    });

    it("is UTF-8 once a port has decoded it and a function has made bytes of the text", async () => {
      const { url, requests } = await serve();
      await red.reset([
        f.broker(),
        f.receivePort("in", { source: "http", url: "/in", format: "xml" }, "bytes"),
        f.func("bytes", "msg.payload = Buffer.from(msg.payload); return msg", ["read", "out"]),
        f.receivePort("read", { format: "xml" }, "out"),
        f.sendPort("out", { transport: "http", url }),
      ]);
      await red.post("/in", latin(ORDER), LATIN);
      await red.messages({ port: "out", state: "done" }, 2);
      const got = requests.map((each) => [each.headers["content-type"], nameIn(each)]);
      assert.deepEqual(got, Array(2).fill(["text/xml; charset=utf-8", "Zoë"]));
    });
  },
  ["SQLite", "Node-RED 5"],
);
