const assert = require("node:assert/strict");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { checkWellFormed, openSchema } = require("../../dist/pipeline/index.js");
const { scratchFolder } = require("../support/scratch.js");
const {
  FIXTURES,
  PADDING,
  closeAll,
  faultOf,
  open,
  order,
  posted,
  read,
  refuses,
  split,
  utf16,
} = require("./support.js");

const xml = { format: "xml" };
const checked = { format: "xml", schemas: ["order.xsd"] };

describe("an XML pipeline", () => {
  afterEach(closeAll);

  describe("reading", () => {
    const declared = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>\n<n>Zoë</n>`;
    const forms = {
      "UTF-8 with a byte order mark": Buffer.from(`\uFEFF${declared("UTF-8")}`),
      "UTF-16 with a byte order mark": utf16(declared("UTF-16")),
      "big-endian UTF-16": utf16(declared("UTF-16")).swap16(),
      "UTF-16 with no mark": Buffer.from(declared("UTF-16LE"), "utf16le"),
      "declared Latin-1": Buffer.from(declared("ISO-8859-1"), "latin1"),
      "text that still declares UTF-16": declared("utf-16"),
      "text that still declares Latin-1": declared("ISO-8859-1"),
      "UTF-8 bytes that declare UTF-16": Buffer.from(declared("utf-16")),
      "CRLF line ends": declared("UTF-8").replace("\n", "\r\n"),
      "a blank line before the declaration": `\n${declared("UTF-8")}`,
    };
    for (const [form, payload] of Object.entries(forms)) {
      it(`gives the same document for ${form}`, async () => {
        const document = await read({ ...xml, promote: [{ name: "n", expression: "/n" }] }, payload);
        assert.deepEqual(document, { payload: declared("UTF-8"), type: "n", properties: { n: "Zoë" } });
      });
    }

    it("takes the charset of the Content-Type when the bytes declare none", async () => {
      const req = { headers: { "content-type": "text/xml; charset=windows-1252" } };
      assert.equal((await read(xml, Buffer.from("<n>\x80</n>", "latin1"), { req })).payload, "<n>€</n>");
    });

    it("refuses bytes that are not in their declared encoding", () =>
      faultOf(read(xml, Buffer.from("<n>Zoë</n>", "latin1")), "malformed", /not utf-8 text.*declaration/));

    it("gives one type whatever the prefix", async () => {
      for (const text of ['<a:o xmlns:a="urn:x"/>', '<o xmlns="urn:x"/>'])
        assert.equal((await read(xml, text)).type, "urn:x#o");
    });

    it("takes a namespace name that is not a strict URI, and still finds other mistakes", async () => {
      const start = '<o xmlns="http://Café Nord.Orders">';
      assert.equal((await read(xml, `${start}</o>`)).type, "http://Café Nord.Orders#o");
      await faultOf(read(xml, `${start}\n<p:a/></o>`), "malformed", /line 2: a namespace prefix/);
    });

    it("says what to change where http in has damaged the bytes", async () => {
      for (const bytes of [forms["declared Latin-1"], forms["UTF-16 with a byte order mark"]]) {
        const { payload, req } = posted(bytes, "application/xml");
        await faultOf(read(xml, payload, { req }), "malformed", /Do not parse.*URL without parameters/);
      }
    });

    it("accepts a replacement character that the sender wrote", async () => {
      const { payload, req } = posted(Buffer.from("<n>\uFFFD</n>"), "application/xml");
      assert.equal((await read(xml, payload, { req })).payload, "<n>\uFFFD</n>");
    });

    it("names the Content-Type when the payload is an object", async () => {
      const req = { headers: { "content-type": "application/x-www-form-urlencoded" } };
      await faultOf(read(xml, { "<a/>": "" }, { req }), "malformed", /Content-Type application\/x-www-form-urlencoded/);
    });

    it("gives the line of a cut-off document, in either thread", async () => {
      for (const padding of ["", PADDING]) {
        await faultOf(
          read(xml, `<a>\n<b>secret${padding}`),
          "malformed",
          /^The XML is not well formed at line 2: it is cut off/,
        );
      }
      await faultOf(checkWellFormed(""), "malformed", /empty/);
    });

    it("takes a 30 MB attachment in one element", async () => {
      const text = `<a><file>${"QUJD".repeat(7_500_000)}</file></a>`;
      assert.ok((await read(xml, Buffer.from(text))).payload === text);
    });
  });

  describe("entities and nesting", () => {
    it("reads no file and opens no connection for an external entity or DTD", async () => {
      const file = path.join(scratchFolder(), "private.txt");
      fs.writeFileSync(file, "private words");
      let connections = 0;
      const server = http.createServer((_request, response) => response.end("private words"));
      await new Promise((resolve) => server.on("connection", () => connections++).listen(0, "127.0.0.1", resolve));
      try {
        // Compiling a schema is the one time at which libxml2 may open files.
        await open(checked);
        for (const url of [pathToFileURL(file).href, `http://127.0.0.1:${server.address().port}/e`]) {
          const fault = await faultOf(
            read(xml, `<!DOCTYPE a [<!ENTITY e SYSTEM "${url}">]><a>&e;</a>`),
            "malformed",
            /external entity/,
          );
          assert.doesNotMatch(JSON.stringify(fault), /private words/);
          await faultOf(read(xml, `<!DOCTYPE a [<!ENTITY % e SYSTEM "${url}"> %e;]><a/>`), "malformed", /entity/);
          await faultOf(read(xml, `<!DOCTYPE a SYSTEM "${url}"><a>&e;</a>`), "malformed", /entity/);
          const withDtd = `<!DOCTYPE a SYSTEM "${url}"><a/>`;
          assert.equal((await read(xml, withDtd)).payload, withDtd);
        }
      } finally {
        await new Promise((resolve) => server.close(resolve));
      }
      assert.equal(connections, 0);
    });

    it("expands a document's own entities", async () => {
      assert.equal((await read(xml, '<!DOCTYPE a [<!ENTITY e "é">]><a>&e;</a>')).payload, "<a>é</a>");
    });

    it("refuses an entity bomb, small or padded past the parser's ordinary limits", async () => {
      const levels = Array.from({ length: 12 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join("");
      for (const padding of ["", PADDING.repeat(11)]) {
        await faultOf(
          read(xml, `<!DOCTYPE a [<!ENTITY e0 "ha">${levels}]><a>&e12;</a>${padding}`),
          "malformed",
          /expand too far/,
        );
      }
    });

    it("takes 256 levels and refuses more, at any size", async () => {
      const nested = (depth) => "<a>".repeat(depth) + "</a>".repeat(depth);
      for (const padding of ["", PADDING.repeat(11)]) {
        assert.equal((await read(xml, nested(256) + padding)).type, "a");
        for (const depth of [257, 100_000])
          await faultOf(read(xml, nested(depth) + padding), "malformed", /256 levels/);
      }
    });
  });

  describe("validating", () => {
    it("follows imports and includes, and keeps values out of the description", async () => {
      assert.equal((await read(checked, order(1))).type, "urn:shop#order");
      const fault = await faultOf(read(checked, order("secret")), "invalid", /line 2: element id .*pattern rule\.$/);
      assert.equal(fault.type, "urn:shop#order");
      assert.match(fault.detail, /secret/);
      await faultOf(
        read(checked, order(1, "secret") + PADDING),
        "invalid",
        /line 3: element total has a value that does not fit its type\.$/,
      );
    });

    it("allows space around a date, and still checks the date and leaves it as it is", async () => {
      const file = path.join(scratchFolder(), "day.xsd");
      fs.writeFileSync(
        file,
        `<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="day"><complexType><simpleContent>
          <extension base="date"><attribute name="at" type="time"/></extension>
        </simpleContent></complexType></element></schema>`,
      );
      const promote = [{ name: "at", kind: "jsonata", expression: "day.`@at`" }];
      const days = { ...xml, schemas: [file], promote };
      const text = '<day at="09:30:00 ">\n  2024-01-31\n</day>';
      assert.deepEqual(await read(days, text), { payload: text, type: "day", properties: { at: "09:30:00 " } });
      await faultOf(read(days, text.replace("01-31", "02-31")), "invalid", /line 1: element day .* its type/);
    });

    it("fails a root that no schema declares as unknown-type", async () => {
      assert.equal((await faultOf(read(checked, "<order/>"), "unknown-type", /root element order/)).type, "order");
    });

    it("keeps to the schemas as they were when it opened, in a worker thread too", async () => {
      const userDir = scratchFolder();
      fs.cpSync(FIXTURES, userDir, { recursive: true });
      const pipeline = await open(checked, { userDir });
      fs.rmSync(path.join(userDir, "common parts"), { recursive: true });
      assert.equal((await pipeline.read({ payload: order(1) + PADDING })).type, "urn:shop#order");
      await refuses(open(checked, { userDir }), "schemas[1]", /needs .*ids\.xsd/);
    });

    it("names a schema that is missing, broken or of the wrong kind", async () => {
      await refuses(open({ ...xml, schemas: ["order.xsd", "none.xsd"] }), "schemas[2]", /cannot read.*none\.xsd/);
      await refuses(open({ ...xml, schemas: ["invoice.xsl"] }), "schemas[1]", /not a usable XML schema/);
      await refuses(open({ ...xml, schemas: ["order.schema.json"] }), "schemas[1]", /not an XSD/);
    });

    it("checks a payload against one schema file", async () => {
      const schema = await openSchema("order.xsd", FIXTURES);
      await schema.check(Buffer.from(order(1)));
      await faultOf(schema.check(order("x")), "invalid", /element id/);
      await schema.close();
    });
  });

  describe("splitting", () => {
    const settings = {
      ...checked,
      split: "/s:batch/s:order",
      namespaces: [{ prefix: "s", uri: "urn:shop" }],
      promote: [{ name: "id", expression: "s:id", type: "number" }],
    };
    const batch = (ids) =>
      `<batch xmlns="urn:shop">\n${ids.map((id) => order(id).replace(' xmlns="urn:shop"', "")).join("\n")}</batch>`;

    it("fails a standard interchange for one invalid document", () =>
      faultOf(
        split(settings, batch([1, 2, "x", 4, 5])),
        "invalid",
        /^Document 3 \(from line 10\): .*line 2: element id/,
      ));

    it("fails only the invalid document of a recoverable interchange", async () => {
      const parts = await split({ ...settings, recoverable: true }, batch([1, 2, "x", 4, 5]));
      assert.deepEqual(
        parts.map(({ properties, fault }) => fault?.reason ?? properties.id),
        [1, 2, "invalid", 4, 5],
      );
      assert.equal(parts[2].payload, order("x"));
      const pipeline = await open(settings);
      await faultOf(pipeline.readPart({ payload: parts[2].payload }), "invalid", /element id/);
      assert.deepEqual(await pipeline.readPart({ payload: parts[0].payload }), parts[0]);
    });

    it("fails a recoverable interchange whole when it is not well formed", () =>
      faultOf(split({ ...settings, recoverable: true }, batch([1, 2]).slice(0, -3)), "malformed", /not well formed/));

    it("keeps inherited namespaces, those used only in values too", async () => {
      const [part] = await split(
        { ...xml, split: "/*/*" },
        '<e xmlns="urn:a" xmlns:t="urn:t&amp;u"><d kind="t:x">é</d></e>',
      );
      assert.equal(part.payload, '<d xmlns="urn:a" xmlns:t="urn:t&amp;u" kind="t:x">é</d>');
    });

    it("gives no parts for an empty envelope, and fails a path that misses", async () => {
      assert.deepEqual(await split(settings, batch([])), []);
      await faultOf(
        split(settings, '<batch xmlns="urn:shop"><Order/></batch>'),
        "malformed",
        /split setting selects nothing/,
      );
      await faultOf(split(settings, "<batch/>"), "malformed", /split setting selects nothing/);
    });

    it("keeps document order across the chunks of a worker thread", async () => {
      const ids = Array.from({ length: 5000 }, (_, id) => id);
      assert.deepEqual(
        (await split(settings, batch(ids))).map(({ properties }) => properties.id),
        ids,
      );
    });

    it("frees its thread when the reader of a split gives up", async () => {
      const pipeline = await open(settings);
      const payload = batch(Array.from({ length: 5000 }, (_, id) => id));
      for (let round = 0; round < 5; round++) {
        const chunks = pipeline.split({ payload })[Symbol.asyncIterator]();
        assert.equal((await chunks.next()).value[0].properties.id, 0);
        await chunks.return();
      }
    });

    it("names a wrong XPath", async () => {
      await refuses(open({ ...xml, split: "/a[" }), "split", /not valid XPath/);
      await refuses(open({ ...xml, split: "/a[q:b]" }), "split", /prefix "q"/);
      await refuses(open({ ...xml, split: "/a[lower-case(b)]" }), "split", /no lower-case\(\)/);
      await refuses(open({ ...xml, split: "count(/a)" }), "split", /must select elements/);
    });
  });
});
