const assert = require("node:assert/strict");
const { closeAll, faultOf, open, read, refuses } = require("./support.js");

async function promoted(format, kind, expression, payload, { type, ...msg } = {}) {
  return (await read({ format, promote: [{ name: "p", kind, expression, type }] }, payload, msg)).properties.p;
}
const typed = (type, value) => promoted("none", "msg", "payload", value, { type });

describe("promotion", () => {
  afterEach(closeAll);

  it("answers without a promise when no stage has to wait", async () => {
    const pipeline = await open({ promote: [{ name: "n", kind: "msg", expression: "payload.a[0]", type: "number" }] });
    const payload = { a: ["5"] };
    assert.deepEqual(pipeline.read({ payload }), { payload, properties: { n: 5 } });
    assert.deepEqual(pipeline.read({}), { payload: undefined, properties: {} });
  });

  it("reads an XPath from the root element, from the document, or as a value", async () => {
    const text = '<o k="x"><id>\n 007 </id><l/><l/></o>';
    for (const path of ["id", "/o/id", "o/id", "//id/text()"])
      assert.equal(await promoted("xml", "xpath", path, text), "007");
    assert.equal(await promoted("xml", "xpath", "@k", text), "x");
    assert.equal(await promoted("xml", "xpath", "count(l)", text, { type: "number" }), 2);
    assert.equal(await promoted("xml", "xpath", "missing", text), undefined);
    assert.equal(await promoted("xml", "jsonata", "o.`@k`", text), "x");
  });

  it("lets JSONata see the document's fields and the message's", async () => {
    const cases = {
      id: "7",
      "payload.id": "7",
      "msg.payload.id": "7",
      topic: "t",
      'topic & "-" & id': "t-7",
      'msg.topic & "-" & id': "t-7",
      '"the msg " & id': "the msg 7",
      "$count(lines)": "2",
      "$count(payload.lines)": "2",
      "$count($keys($))": "2",
      "payload.missing": undefined,
      constructor: undefined,
    };
    for (const [expression, value] of Object.entries(cases)) {
      assert.equal(
        await promoted("json", "jsonata", expression, '{"id":7,"lines":[1,2]}', { topic: "t" }),
        value,
        expression,
      );
    }
    assert.equal(await promoted("json", "jsonata", "topic", '{"topic":"own"}', { topic: "t" }), "own");
    assert.equal(await promoted("json", "jsonata", "payload.id", '{"payload":{"id":1}}'), "1");
    assert.equal(await promoted("json", "msg", "payload.id", '{"id":1}'), "1");
  });

  it("lets JSONata see both also where the document is a list or a text", async () => {
    const rows = [
      { id: 1, kind: "x" },
      { id: 2, lines: [{ topic: "own" }] },
    ];
    const cases = [
      [rows, "topic & $count($)", "t2"],
      [rows, "`topic` & $[1].id & $.topic", "t2t"],
      [rows, "$join($.(id & $$.topic), ',')", "1t,2t"],
      [rows, "$join($map(id, function($id) { topic & $id }))", "t1t2"],
      [rows, "$join(payload@$row.(topic & $row.id))", "t1t2"],
      [rows, "topic & $[id = 2].lines[topic = 'own'].topic", "town"],
      [rows, "kind & $count(payload) & msg.kind", "x2the message's"],
      [rows, "$[topic = 't']", undefined],
      [rows, "payload.lines.(%.id & topic) & topic", "2ownt"],
      [rows, "req.params.id", "p"],
      ["text", "topic & ':' & $uppercase()", "t:TEXT"],
      ["text", "req.params.id & $ & payload", "ptexttext"],
      [5, "topic = 't' and $ > 4 ? 'high' : 'low'", "high"],
    ];
    const msg = { topic: "t", kind: "the message's", req: { params: { id: "p" } } };
    for (const [document, expression, value] of cases)
      assert.equal(await promoted("none", "jsonata", expression, document, msg), value, expression);
  });

  it("gives JSONata the message as its input where it reaches the document only through that", async () => {
    const rows = [
      { id: 1, topic: "x" },
      { id: 2, topic: "y" },
    ];
    for (const [document, expression, value] of [
      [rows, "topic & payload[0].id", "t1"],
      [rows, "topic & (payload ~> $count())", "t2"],
      [rows, "$string({ 'ids': $distinct(payload).id })", '{"ids":[1,2]}'],
      [rows, "$string($.{ 'ids': payload.id })", '{"ids":[1,2]}'],
      [rows, "$join($.(topic & $count($$.payload) & id))", "x21y22"],
      [{ id: 7 }, "$.(msg.topic & msg.payload.id)", "t7"],
      [rows, "$^(>id)[0].id & '/' & $count(payload)", "2/2"],
      [{ id: 7 }, "$.(msg.topic & id)", "t7"],
      ["text", "($.topic ?: 'none') & $", "ttext"],
    ])
      assert.equal(await promoted("none", "jsonata", expression, document, { topic: "t" }), value, expression);
  });

  it("converts to the property's type", async () => {
    assert.equal(await typed("number", " -1.50 "), -1.5);
    assert.equal(await typed("boolean", "TRUE"), true);
    assert.equal(await typed("boolean", 0), false);
    assert.equal(await typed("number", ""), undefined);
    assert.equal(await typed("string", null), undefined);
    const dates = {
      "2024-01-31": "2024-01-31T00:00:00.000Z",
      "2024-01-31+02:00": "2024-01-30T22:00:00.000Z",
      "2024-01-31 09:30": "2024-01-31T09:30:00.000Z",
      "2024-01-31T09:30:00.1234567-0100": "2024-01-31T10:30:00.123Z",
    };
    for (const [text, instant] of Object.entries(dates))
      assert.equal((await typed("date", text)).toISOString(), instant);
  });

  it("fails a value that does not fit, and keeps it out of the description", async () => {
    const misfits = {
      number: ["1,5", "0x10", "1234567890123456789012345", true],
      date: ["01/02/2024", "2024-02-30", "2024-01-31T25:00", 20240131],
      boolean: ["maybe"],
      string: [{ a: 1 }, [1, 2]],
    };
    for (const [type, values] of Object.entries(misfits)) {
      for (const value of values) {
        const fault = await faultOf(typed(type, value), "invalid", /^The promoted property p must be/);
        assert.ok(!fault.description.includes(value));
      }
    }
    assert.equal(
      (await faultOf(promoted("xml", "xpath", ".", "<a>x</a>", { type: "date" }), "invalid", /date/)).type,
      "a",
    );
  });

  it("names a wrong promotion", async () => {
    const one = (format, more) => open({ format, promote: [{ name: "p", expression: "a", ...more }] });
    await refuses(one("xml", { expression: "q:a" }), "promote[1].expression", /prefix "q"/);
    await refuses(one("json", { kind: "jsonata", expression: "a(" }), "promote[1].expression", /JSONata/);
    await refuses(one("json", { kind: "msg", expression: "a[" }), "promote[1].expression", /not a message property/);
  });
});
