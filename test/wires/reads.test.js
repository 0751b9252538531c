const assert = require("node:assert/strict");
const { util } = require("@node-red/util");
const { partsOf, readsOfAnyNode, readsOfChange, readsOfMustache } = require("../../dist/wires/addresses.js");
const { analyse } = require("../../dist/wires/function-code.js");
const { behaviourOf } = require("../../dist/wires/node-types.js");

const ANYTHING = "*";

/** The paths outside the payload, in a row. */
function shown(reads) {
  const parts = reads.flatMap((read) => partsOf(read, { util }, {})).filter(Array.isArray);
  if (parts.some((names) => names.length === 0)) return ANYTHING;
  const paths = parts.filter(([name]) => name !== "payload").map((names) => names.join("."));
  return [...new Set(paths)].sort().join(" ");
}

function table(readsOf, rows) {
  for (const [source, expected] of rows)
    it(`${source} reads ${expected === ANYTHING ? "anything" : expected || "only the payload"}`, () =>
      assert.equal(shown(readsOf(source)), expected));
}

describe("What a node reads of a message", () => {
  describe("in a function", () =>
    table(
      (code) => analyse(code).reads,
      [
        ["msg.topic = 1; delete msg.a; return [msg.payload.length ? msg : null]", ""],
        ["node.send({ ...msg, payload: 1 }); node.error('no', msg)", ""],
        ["Object.assign(msg, { a: 1 }); return Object.assign({}, msg, { b: 1 })", ""],
        ["function size(msg) { return msg.payload.length } msg.n = size(msg); return msg", ""],
        ["msg.count += 1", "count"],
        ["return msg.to?.name", "to.name"],
        ["const { properties: { A }, ...rest } = msg.esb; use(A, rest.party)", "esb.party esb.properties.A"],
        ["let to; if ((to = msg.topic) === 'a') return msg", "topic"],
        ["use(RED.util.getMessageProperty(msg, 'site.town'), 'a' in msg)", "a site"],
        ["use(msg.headers[name])", "headers"],
        ["use(msg[name])", ANYTHING],
        ["global.get('router').route(msg)", ANYTHING],
        ["return await node.linkcall('post', msg)", ANYTHING],
        ["for (const name in msg) use(name)", ANYTHING],
        ["const same = (m) => m; use(same(msg).topic)", ANYTHING],
        ["const box = { msg }; use(box.msg.topic)", ANYTHING],
        ["RED.util.getMessageProperty(msg, 'urls[msg.topic]')", ANYTHING],
      ],
    ));

  describe("in JSONata", () =>
    table(
      (value) => [{ value, type: "jsonata" }],
      [
        ["payload[topic = 1].{ 'all': *, 'text': $string($), 'keys': $keys() }^(id)", ""],
        ["(payload ~> $string()) & $now()", ""],
        ["payload.{ 'to': $$.site.town }", "site.town"],
        ["$.a[0].b & msg.c", "a c"],
        ["$map(payload, function($row) { topic })", "topic"],
        ["{ topic: `ship to` }", "ship to topic"],
        ["*", ANYTHING],
        ["**.town", ANYTHING],
        ["payload.%.topic", ANYTHING],
        ["payload@$row.topic", ANYTHING],
        ["payload.$string($$)", ANYTHING],
        ["$lookup('topic')", ANYTHING],
        ["$eval('topic')", ANYTHING],
        ["($all := $; $all.topic)", ANYTHING],
      ],
    ));

  describe("in a template", () =>
    table(readsOfMustache, [
      ["{{#payload}}{{{ site.town }}}{{/payload}}{{! a }}{{& b}}", "b site.town"],
      ["{{=<% %>=}}<% topic %>", ANYTHING],
    ]));

  it("in a change node is what it takes, searches in or for, and names its target by", () => {
    const rules = [
      { t: "set", p: "headers[msg.a]", pt: "msg", to: "b", tot: "msg" },
      { t: "change", p: "c", pt: "msg", from: "d", fromt: "msg", to: "text", tot: "str" },
      { t: "move", p: "e", pt: "msg", to: "target", tot: "msg" },
      { t: "delete", p: "gone", pt: "msg" },
    ];
    assert.equal(shown(readsOfChange({ rules })), "a b c d e");
  });

  it("in an InfluxDB writer is all that overrides its settings", () => {
    const reads = behaviourOf({ type: "influxdb out" }).address({ measurement: "plant", precision: "ms" });
    assert.equal(shown(reads), "measurement precision retentionPolicy");
  });

  it("in a node that is not known has the bus's own values only if its settings name them", () => {
    assert.equal(shown(readsOfAnyNode({ type: "database", query: "SELECT 1" })), "");
    assert.equal(shown(readsOfAnyNode({ query: "{{msg.esb.properties.A}}", from: "req" })), "esb req");
  });
});
