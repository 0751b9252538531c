const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, payloads } = require("../support/suite.js");

describeFlows(
  "A row that cannot be read",
  (red) => {
    const cases = [
      [
        { format: "csv", encoding: "windows-1252" },
        Buffer.from('id;name\r\n1;Zoë\r\n2;"Süd\r\n3;Nord\r\n', "latin1"),
        ['id;name\n2;"Süd', '"'],
      ],
      [{ format: "csv", header: "no", columns: ["id", "name"] }, '1|Zoë\n2|"Süd\n3|Nord', ['sep=|\n2|"Süd', '"']],
      [
        { format: "jsonl" },
        '{"id":"1","name":"Zoë"}\n{"id":"2","name":"Süd"\n{"id":"3","name":"Nord"}\n',
        ['{"id":"2","name":"Süd"', "}"],
      ],
    ];
    for (const [settings, payload, [kept, missing]] of cases) {
      it(`is suspended alone as its text, and is delivered once corrected, with ${JSON.stringify(settings)}`, async () => {
        const port = f.receivePort("in", { ...settings, split: "rows", recoverable: true }, "out");
        await red.reset([f.broker(), port, ...f.sink("out")]);
        red.send("in", { payload });
        const [bad] = await red.messages({ state: "suspended" });
        assert.match(bad.failure.description, /^Line \d: .*cut off/);
        const { text } = await red.api(`messages/${bad.id}/content`);
        assert.equal(text, kept);

        await red.api(`messages/${bad.id}/resubmit`, { text: text + missing });
        const delivered = payloads(await red.seenAtRest("out.out", 3));
        assert.deepEqual(delivered.map(({ id, name }) => id + name).sort(), ["1Zoë", "2Süd", "3Nord"]);
      });
    }
  },
  ["SQLite"],
);
