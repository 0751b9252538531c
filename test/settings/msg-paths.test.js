const assert = require("node:assert/strict");
const f = require("../support/flows.js");
const { describeFlows, payloads } = require("../support/suite.js");

const json = (...documents) => documents.map((document) => ({ payload: JSON.stringify(document) }));

describeFlows(
  "A msg path that starts with msg",
  (red) => {
    for (const orderKey of ["payload.c", "msg.payload.c", 'msg["payload"].c', "msg.esb.properties.C"]) {
      it(`gives each key a lane of its own, as the orderKey ${orderKey}`, async () => {
        const promote = [{ name: "C", kind: "msg", expression: "payload.c" }];
        await red.reset([
          f.broker(),
          f.receivePort("in", { format: "json", ordered: true, orderKey, promote }, "check"),
          f.func("check", "if (msg.payload.bad) throw new Error('no'); return msg", "out"),
          ...f.sink("out"),
        ]);
        red.send("in", ...json({ c: "a", bad: true }, { c: "a" }, { c: "b" }));
        await red.messages({ port: "in", state: "suspended" });
        assert.deepEqual(payloads(await red.seenAtRest("out.out")), [{ c: "b" }]);
        await red.messages({ port: "in", state: "queued" });
      });
    }

    it("finds duplicates among the documents of a split, as a dedupeKey", async () => {
      const settings = { format: "json", split: "orders", dedupeKey: "msg.payload.id" };
      await red.reset([f.broker(), f.receivePort("in", settings, "out"), ...f.sink("out")]);
      red.send("in", { payload: { id: "envelope", orders: [{ id: 1 }, { id: 1 }, { id: 2 }] } });
      await red.seenAtRest("out.out", 2);
      await red.messages({ state: "queued,active" }, 0);
      const ids = payloads(red.probes["out.out"]).map(({ id }) => id);
      assert.deepEqual(ids.sort(), [1, 2]);
    });

    it("names a party, a promoted value, a route and a map's parameter", async () => {
      const promote = [{ name: "Site", kind: "msg", expression: "msg.payload.site" }];
      const parameters = [{ name: "site", type: "msg", value: "msg.esb.properties.Site" }];
      const source = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
        <xsl:output method="text"/><xsl:param name="site"/>
        <xsl:template match="/"><xsl:value-of select="$site"/></xsl:template></xsl:stylesheet>`;
      await red.reset([
        f.broker(),
        f.receivePort("in", { partySource: "property", partyValue: "msg.payload.from", promote }, "routes"),
        f.routeTable("routes", { mode: "names", property: "msg.payload.to", routes: [{ name: "erp" }] }, "xml"),
        f.func("xml", "msg.payload = '<a/>'; return msg", "map"),
        f.transform("map", { kind: "xslt", source, parameters }, "out"),
        ...f.sink("out"),
      ]);
      red.send("in", { payload: { from: "acme", site: "north", to: "erp" } });
      const [{ payload, esb }] = await red.seen("out.out");
      assert.deepEqual([payload, esb.party], ["north", "acme"]);
    });

    it("is left as it is where the setting is no path", async () => {
      const settings = { partySource: "fixed", partyValue: "msg.example" };
      await red.reset([f.broker(), f.receivePort("in", settings, "out"), ...f.sink("out")]);
      red.send("in", { payload: 1 });
      assert.equal((await red.seen("out.out"))[0].esb.party, "msg.example");
    });
  },
  ["SQLite"],
);
