const assert = require("node:assert/strict");
const { failureOf } = require("../../dist/model/failure.js");
const { closeAll, faultOf, map, refuses, transform, utf16 } = require("./support.js");

const RULES = { kind: "validate", file: "invoice-rules.xsl" };
const NO_BUYER = { id: "INV-BUYER", text: "An invoice should name its buyer.", location: "/invoice[1]" };

const invoice = (content) => `<invoice xmlns="urn:billing">${content}</invoice>`;
const sound = (more = "") => invoice(`<buyer>Ada</buyer><line>4.50</line><line>5</line><total>9.50</total>${more}`);
const stylesheet = (body) => ({
  kind: "validate",
  source: `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:b="urn:billing"
    xmlns:svrl="http://purl.oclc.org/dsdl/svrl">${body}</xsl:stylesheet>`,
});

describe("business rules in a Schematron stylesheet", () => {
  let rules;
  before(async () => (rules = await transform(RULES)));
  after(closeAll);
  const check = (payload, msg) => rules.apply({ ...msg, payload });

  it("pass a sound document as it came", async () => {
    const payload = utf16(sound());
    assert.deepEqual(await check(payload), { payload, type: "urn:billing#invoice" });
  });

  it("fail with the ids in the description, and the texts and places in the detail", async () => {
    const broken = invoice("<buyer/><line>-1</line><line>3</line><line>-1</line><total>77.70</total>");
    const { detail } = await faultOf(check(broken), "invalid", /^The document breaks the rules INV-TOTAL, INV-LINE\.$/);
    assert.deepEqual(detail.split("\n"), [
      "INV-TOTAL: The total 77.70 must be the sum of the lines.",
      "  at /invoice[1]",
      "INV-LINE: A line must not be negative.",
      "  at /invoice[1]/line[1]",
      "  at /invoice[1]/line[3]",
    ]);
  });

  it("give warnings, after those that the message has, and each once", async () => {
    const payload = invoice("<total>0</total>");
    assert.deepEqual((await check(payload)).context, { Warnings: [NO_BUYER] });
    const earlier = { id: "OTHER", text: "From other rules.", location: "" };
    for (const Warnings of [[earlier], [earlier, NO_BUYER]]) {
      const { context } = await check(payload, { esb: { context: { Warnings } } });
      assert.deepEqual(context, { Warnings: [earlier, NO_BUYER] });
    }
  });

  it("take a finding for fatal unless its flag or role says otherwise", async () => {
    for (const kind of ["failed-assert", "successful-report"]) {
      const finding = (level) => sound(`<finding kind="${kind}" id="R" ${level}>Text</finding>`);
      for (const level of ["", 'flag="fatal"', 'role="ERROR"', 'role="total"', 'flag="fatal" role="warning"'])
        await faultOf(check(finding(level)), "invalid", /breaks the rule R\.$/);
      for (const level of ['flag="warning"', 'role="WARN"', 'flag="information"', 'flag="total" role="info"'])
        assert.deepEqual((await check(finding(level))).context.Warnings, [{ id: "R", text: "Text", location: "" }]);
    }
  });

  it("keep the text of a rule with no id out of the description", async () => {
    const { detail } = await faultOf(
      check(sound("<finding>secret</finding>")),
      "invalid",
      /^[^]*has no id(?!.*secret)/,
    );
    assert.equal(detail, "secret");
  });

  it("name every one of many rules, as the failure is stored", async () => {
    const ids = Array.from({ length: 150 }, (_, n) => `R-${n}`);
    const flood = Array.from({ length: 200 }, (_, n) => `<finding id="FLOOD">${n}${"x".repeat(900)}</finding>`);
    const findings = ids.map((id) => `<finding id="${id}">${"Long text. ".repeat(20)}End of ${id}.</finding>`);
    const fault = await faultOf(check(sound([...flood, ...findings].join(""))), "invalid", /FLOOD/);
    const { description, detail } = failureOf(fault, "in", 1);
    for (const id of ids) assert.ok(description.includes(` ${id}`) && detail.includes(`End of ${id}.`), id);
    assert.match(detail, /and at \d+ more/);
  });

  it("fail a value that a rule cannot work with as invalid", () =>
    faultOf(check(invoice("<total>many</total>")), "invalid", /^The rules stopped.*has the wrong type/));

  it("do not pass another type of document, even where a rule matches a part of it", async () => {
    for (const payload of [
      '<order xmlns="urn:billing"><line>1</line></order>',
      "<invoice><total>1</total></invoice>",
      '<invoice xmlns="urn:billing:2"/>',
      '<line xmlns="urn:billing">1</line>',
    ])
      await faultOf(check(payload), "unknown-type", /not for this type of document/);
    await faultOf(check("<invoice"), "malformed", /not well formed/);
  });

  it("refuse Schematron's source, and a stylesheet that writes no report", async () => {
    const source = '<schema xmlns="http://purl.oclc.org/dsdl/schematron"><pattern/></schema>';
    await refuses(transform({ kind: "validate", source }), "source", /Schematron's source \(\.sch\)/);
    await refuses(transform({ kind: "validate", file: "invoice.xsl" }), "file", /writes no Schematron report/);
  });

  for (const [how, fired] of [
    ["that note each match", "<svrl:fired-rule/>"],
    ["that note only failures", ""],
  ]) {
    it(`do not pass a document that no rule matches, for rules ${how} @full`, async () => {
      const settings = stylesheet(`<xsl:template match="text()"/>
        <xsl:template match="/"><svrl:schematron-output><xsl:apply-templates/></svrl:schematron-output></xsl:template>
        <xsl:template match="b:line">${fired}<xsl:if test=". > 5"><svrl:failed-assert id="BIG"/></xsl:if></xsl:template>`);
      assert.equal((await map(settings, sound())).payload, sound());
      await faultOf(map(settings, invoice("<line>6</line>")), "invalid", /BIG/);
      await faultOf(map(settings, "<invoice><line>6</line></invoice>"), "unknown-type", /not for this type/);
    });
  }

  it("pass a second type of document that a rule names with no slash before it @full", async () => {
    const settings = stylesheet(`<xsl:template match="/b:invoice | c:credit" xmlns:c="urn:credit">
      <svrl:schematron-output><svrl:fired-rule/></svrl:schematron-output></xsl:template>`);
    assert.equal((await map(settings, '<credit xmlns="urn:credit"/>')).type, "urn:credit#credit");
  });

  it("do not pass a document for which the stylesheet writes something else @full", async () => {
    const settings = stylesheet('<xsl:template match="b:invoice"><result/></xsl:template>');
    for (const payload of [sound(), "<other>text</other>", "<other/>"])
      await faultOf(map(settings, payload), "transform", /gave no Schematron report/);
  });
});
