// How soon after a restart a large map has mapped its first message.
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");
const { withBus } = require("./bus.js");
const { median, report } = require("./measure.js");

const MAP_BYTES = 900_000;
const PATIENCE_MS = 30 * 60_000;

const rule = (n) => `<xsl:template match="group${n}">
  <xsl:choose>
    <xsl:when test="normalize-space(id) != '' and sum(line[@kind = 'K${n}']/amount) &lt;= total * 1.${n}">
      <Group number="${n}" id="{id}"><xsl:value-of select="format-number(sum(line/amount), '#,##0.00')"/></Group>
    </xsl:when>
    <xsl:otherwise>
      <Problem rule="R-${n}">The lines of group ${n} must not come to more than its total, and it must have an id.</Problem>
    </xsl:otherwise>
  </xsl:choose>
</xsl:template>\n`;

function stylesheet() {
  let rules = "";
  for (let n = 0; rules.length < MAP_BYTES; n++) rules += rule(n);
  return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
    <xsl:template match="/*"><Groups><xsl:apply-templates/></Groups></xsl:template>${rules}</xsl:stylesheet>`;
}

async function largeMap() {
  const file = path.join(scratchFolder(), "large.xsl");
  fs.writeFileSync(file, stylesheet());
  const payload = "<o><group7><id>A</id><line><amount>1234.5</amount></line><total>5</total></group7></o>";
  const flows = [f.broker(), f.receivePort("in", {}, "map"), f.transform("map", { kind: "xslt", file }, "out")];
  await withBus([...flows, ...f.sink("out")], async (red) => {
    /** The seconds from now until a message has been mapped and delivered. */
    async function firstMessage() {
      const began = performance.now();
      red.probes = {};
      red.send("in", { payload });
      const [mapped] = await until(() => red.probes["out.out"], "the map", PATIENCE_MS);
      const seconds = (performance.now() - began) / 1000;
      if (!mapped.payload.includes("1,234.50")) throw new Error(`The map gave ${mapped.payload}`);
      await red.atRest();
      return seconds;
    }
    report("A 900 KB map, at the first start", `${(await firstMessage()).toFixed(0)} s`);
    const times = [];
    for (let round = 0; round < 3; round++) {
      await red.stop();
      const began = performance.now();
      await red.start();
      times.push((performance.now() - began) / 1000 + (await firstMessage()));
    }
    const seconds = median(times);
    report("A 900 KB map, from a restart to a delivery", `${seconds.toFixed(1)} s`, "at most 3 s", seconds <= 3);
  });
}

module.exports = { largeMap };
