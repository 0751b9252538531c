const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { scratchFolder } = require("../support/scratch.js");
const { PADDING, closeAll, faultOf, map, read, split } = require("./support.js");

const xml = { format: "xml" };

describe("the default attributes of a DOCTYPE", () => {
  afterEach(closeAll);

  const document = `<!DOCTYPE b [
    <!ATTLIST b xmlns CDATA #FIXED "urn:shop" xmlns:x CDATA "urn:x">
    <!ATTLIST o currency CDATA "EUR" x:unit (kg|t) 'kg'>
  ]><b><o/><o currency="CHF"/></b>`;
  const declarations = 'xmlns="urn:shop" xmlns:x="urn:x"';
  const orders = ['currency="EUR" x:unit="kg"', 'currency="CHF" x:unit="kg"'];

  it("are in the payload, the type and the promotions, in either thread", async () => {
    const promote = [
      { name: "xpath", expression: "*/@currency" },
      { name: "jsonata", kind: "jsonata", expression: "b.o[0].`@unit`" },
    ];
    for (const padding of ["", PADDING]) {
      assert.deepEqual(await read({ ...xml, promote }, document + padding), {
        payload: `<b ${declarations}><o ${orders[0]}/><o ${orders[1]}/></b>`,
        type: "urn:shop#b",
        properties: { xpath: "EUR", jsonata: "kg" },
      });
    }
  });

  it("are in each part of a split", async () => {
    const parts = await split({ ...xml, split: "/*/*[@currency]" }, document);
    assert.deepEqual(
      parts.map(({ payload }) => payload),
      orders.map((attributes) => `<o ${declarations} ${attributes}/>`),
    );
  });

  it("are in an object, and count for a schema", async () => {
    const order = '<!DOCTYPE o [<!ATTLIST o currency CDATA "EUR">]><o/>';
    assert.deepEqual((await map({ kind: "xml-to-object" }, order)).payload, { o: { "@currency": "EUR" } });
    const source = `<schema xmlns="http://www.w3.org/2001/XMLSchema">
      <element name="o"><complexType><attribute name="currency" use="required"/></complexType></element></schema>`;
    assert.equal((await map({ kind: "validate", source }, order)).type, "o");
  });

  it("are seen by a map, in the message and in a file that it reads @full", async () => {
    const file = path.join(scratchFolder(), "codes.xml");
    fs.writeFileSync(file, document);
    const source = `<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform" xmlns:s="urn:shop">
      <output method="text"/><template match="/">
        <value-of select="concat(s:b/s:o/@currency, document('${pathToFileURL(file)}')/s:b/s:o/@currency)"/>
      </template></stylesheet>`;
    assert.equal((await map({ kind: "xslt", source }, document)).payload, "EUREUR");
  });

  it("are never taken from an external DTD", async () => {
    const file = path.join(scratchFolder(), "order.dtd");
    fs.writeFileSync(file, '<!ATTLIST o external CDATA "yes">');
    const order = `<!DOCTYPE o SYSTEM "${pathToFileURL(file)}" [<!ATTLIST o own CDATA "yes">]><o/>`;
    assert.equal((await read(xml, order)).payload, '<o own="yes"/>');
  });

  it("cannot make a small document huge", async () => {
    for (const name of ["a", "xmlns:a"]) {
      const bomb = `<!DOCTYPE b [<!ATTLIST o ${name} CDATA "urn:${"x".repeat(40_000)}">]><b>${"<o/>".repeat(20_000)}</b>`;
      await faultOf(read(xml, bomb), "malformed", /expand too far/);
    }
  });
});

describe("an element with xsi:nil", () => {
  afterEach(closeAll);

  const XSI = "http://www.w3.org/2001/XMLSchema-instance";
  const within = (content) => `<o xmlns:i="${XSI}">${content}</o>`;
  const objectOf = async (content, arrays) => (await map({ kind: "xml-to-object", arrays }, within(content))).payload.o;

  const cases = [
    ['<a i:nil="true"/>', null],
    [`<a n:nil=" 1 " xmlns:n="${XSI}">\n</a>`, null],
    ['<a i:nil="true"/><a i:nil="false">5</a><a i:nil="0"/>', [null, "5", ""]],
    ['<a unit="kg" i:nil="true"/>', { "@unit": "kg", "#text": null }],
    ['<a i:nil="true">5</a>', "5"],
    ['<a nil="true"/>', { "@nil": "true" }],
    ['<a xmlns:i="urn:other" i:nil="true"/><a i:nil="true"/>', [{ "@nil": "true" }, null]],
  ];
  for (const [content, expected] of cases) {
    it(`is ${JSON.stringify(expected)} for ${content.replace("\n", "")}`, async () =>
      assert.deepEqual(await objectOf(content), { a: expected }));
  }

  it("is an item of a list that is asked for", async () =>
    assert.deepEqual(await objectOf('<a i:nil="true"/>', ["a"]), { a: [null] }));

  it("is written back as nil if that is asked for, and otherwise as empty", async () => {
    const o = { a: [null, ""], b: { "@unit": "kg", "#text": null } };
    const backFrom = async (nil) =>
      (await map({ kind: "xml-to-object" }, (await map({ kind: "object-to-xml", nil }, { o })).payload)).payload.o;
    assert.deepEqual(await backFrom(true), o);
    assert.deepEqual(await backFrom(false), { a: ["", ""], b: { "@unit": "kg" } });
  });

  it("is not promoted, where an empty one is", async () => {
    const promote = [
      { name: "xpath", expression: "a" },
      { name: "jsonata", kind: "jsonata", expression: "o.a" },
      { name: "empty", expression: "b" },
    ];
    assert.deepEqual((await read({ ...xml, promote }, within('<a i:nil="true"/><b/>'))).properties, { empty: "" });
  });
});
