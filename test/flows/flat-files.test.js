const assert = require("node:assert/strict");
const { by, field, record, schemaOf, LINES, POSITIONAL } = require("../pipeline/flatfile-schemas.js");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");

describeFlows(
  "A flat file with a header",
  (red) => {
    it("gives a message for each body, and a corrected one has the header's values too", async () => {
      const item = record(
        "Item",
        POSITIONAL,
        field("name", { pos_length: 5 }),
        field("n", { type: "xs:int", pos_length: 3 }),
      );
      const settings = {
        format: "flatfile",
        schemas: [schemaOf(item, { codepage: 1252 })],
        headerSchema: schemaOf(record("Head", LINES, record("From", by(";"), field("site"), field("day")))),
        recoverable: true,
        promote: [{ name: "site", kind: "xpath", expression: "From/site", scope: "envelope" }],
      };
      await red.reset([f.broker(), f.receivePort("in", settings, "out"), ...f.sink("out")]);
      red.send("in", { payload: Buffer.from("Süd;Monday\r\nZoë  1  \r\nJosé x  \r\nAl   3  \r\n", "latin1") });
      const [bad] = await red.messages({ state: "suspended" });
      assert.match(bad.failure.description, /^Line 3: The field n of the record Item /);
      const { text } = await red.api(`messages/${bad.id}/content`);
      assert.equal(text, "José x  ");

      await red.api(`messages/${bad.id}/resubmit`, { text: text.replace("x", "2") });
      const delivered = await red.seenAtRest("out.out", 3);
      assert.deepEqual(delivered.map(({ payload, esb }) => `${esb.properties.site} ${esb.type} ${payload}`).sort(), [
        "Süd Item <Item><name>Al</name><n>3</n></Item>",
        "Süd Item <Item><name>José</name><n>2</n></Item>",
        "Süd Item <Item><name>Zoë</name><n>1</n></Item>",
      ]);
    });
  },
  ["SQLite"],
);
