// Measures pipelines and maps on their own, with no store: node test/bench/pipeline.js [part of a case's name]
// Each case runs in a process of its own, so that its peak memory is its own.
const { spawnSync } = require("node:child_process");
const { closeAll, open, order, transform } = require("../pipeline/support.js");

const MIB = 1024 * 1024;
const mib = (bytes) => `${Math.round(bytes / MIB)} MiB`;
const ms = (time) => `${Math.round(time)} ms`;

/** How long `work` takes, and the longest that a timer had to wait meanwhile. */
async function measure(work) {
  const start = performance.now();
  let last = start;
  let stall = 0;
  const tick = () => {
    stall = Math.max(stall, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  await work().finally(() => clearInterval(timer));
  tick();
  return { time: last - start, stall };
}

/** `count` items between a head and a tail, built without leaving large strings behind. */
function bytesOf(head, item, count, tail) {
  const hundred = Buffer.from(item.repeat(100));
  return Buffer.concat([Buffer.from(head), ...Array(count / 100).fill(hundred), Buffer.from(tail)]);
}

const XML_LINE = '<line number="1"><sku>A-1000</sku><name>Hex bolt, zinc plated, M8</name><price>0.35</price></line>\n';
const JSON_LINE = '{"id":1,"sku":"A-1000","name":"Hex bolt, zinc plated, M8","total":0.35,"tags":["bolt","metric"]},\n';
const CSV_LINE = '1,A-1000,"Hex bolt, zinc plated, M8",0.35,2024-01-31,Loading bay 4,Pallets of forty boxes each\n';
const FORMATS = {
  xml: (count) => bytesOf("<lines>", XML_LINE, count, "</lines>"),
  json: (count) => bytesOf('{"lines":[', JSON_LINE, count, '{"id":1}]}'),
  jsonl: (count) => bytesOf("", JSON_LINE.replace(",\n", "\n"), count, ""),
  csv: (count) => bytesOf("id,sku,name,total,day,place,note\n", CSV_LINE, count, ""),
};

async function scaling(settings, interchangeOf) {
  const pipeline = await open(settings);
  async function split(count) {
    const payload = interchangeOf(count);
    let parts = 0;
    const result = await measure(async () => {
      for await (const chunk of pipeline.split({ payload })) parts += chunk.length;
    });
    if (parts < count) throw new Error(`Only ${parts} of ${count} documents came out.`);
    return result;
  }
  await split(10_000);
  const [small, large] = [await split(10_000), await split(100_000)];
  const ratio = (large.time / small.time).toFixed(1);
  return `10,000 in ${ms(small.time)}, 100,000 in ${ms(large.time)} (${ratio} times), longest stall ${ms(large.stall)}`;
}

async function large(payload, work) {
  const { time, stall } = await measure(() => work({ payload }));
  const peak = mib(process.resourceUsage().maxRSS * 1024);
  return `${Math.round(payload.length / 1e6)} MB in ${ms(time)}, peak ${peak}, longest stall ${ms(stall)}`;
}

const largeRead = (format) => async () => large(FORMATS[format](520_000), (await open({ format })).read);
const largeMap = (settings, count) => async () => large(FORMATS.xml(count), (await transform(settings)).apply);

async function refusal(format, text) {
  const pipeline = await open({ format });
  let fault;
  const { time } = await measure(() =>
    pipeline.read({ payload: Buffer.from(text) }).catch((error) => ({ fault } = error)),
  );
  if (!fault) throw new Error("It was not refused.");
  return `${fault.reason} in ${ms(time)}`;
}

const promoteId = { namespaces: [{ prefix: "s", uri: "urn:shop" }], promote: [{ name: "id", expression: "s:id" }] };
const jsonChecks = { schemas: ["order.schema.json"], promote: [{ name: "id", kind: "jsonata", expression: "id" }] };
const COPY = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/*"><skus><xsl:for-each select="line"><s><xsl:value-of select="sku"/></s></xsl:for-each></skus></xsl:template>
</xsl:stylesheet>`;

const CASES = {
  async "read, format none with one promotion"() {
    const pipeline = await open({ promote: [{ name: "id", kind: "msg", expression: "payload.id" }] });
    const messages = Array.from({ length: 1000 }, (_, id) => ({ payload: { id } }));
    let characters = 0;
    const { time } = await measure(async () => {
      for (let n = 0; n < 2e6; n++) characters += pipeline.read(messages[n % 1000]).properties.id.length;
    });
    return characters && `${(time / 2000).toFixed(2)} µs a message`;
  },
  "split, validate and promote XML": () =>
    scaling({ format: "xml", split: "/batch/*", schemas: ["order.xsd"], ...promoteId }, (count) =>
      bytesOf("<batch>", order(1), count, "</batch>"),
    ),
  "split, validate and promote JSON": () => scaling({ format: "json", split: "lines", ...jsonChecks }, FORMATS.json),
  "split, validate and promote CSV": () => scaling({ format: "csv", split: "rows", ...jsonChecks }, FORMATS.csv),
  "large XML": largeRead("xml"),
  "large JSON": largeRead("json"),
  "large JSON Lines": largeRead("jsonl"),
  "large CSV": largeRead("csv"),
  "large XML to an object": largeMap({ kind: "xml-to-object" }, 520_000),
  "large XML through XSLT": largeMap({ kind: "xslt", source: COPY }, 520_000),
  async "large table to CSV"() {
    const { payload } = await (await open({ format: "csv" })).read({ payload: FORMATS.csv(520_000) });
    const { apply } = await transform({ kind: "object-to-csv", encoding: "windows-1252" });
    const { time, stall } = await measure(() => apply({ payload }));
    return `${payload.length} rows in ${ms(time)}, longest stall ${ms(stall)}`;
  },
  async "100,000 validations"() {
    const pipeline = await open({ format: "xml", schemas: ["order.xsd"], ...promoteId });
    const readings = [];
    let invalid = 0;
    for (let n = 1; n <= 100_000; n++) {
      await pipeline.read({ payload: order(n % 10 ? n : "x") }).catch(() => invalid++);
      if (n % 20_000) continue;
      globalThis.gc();
      readings.push(mib(process.memoryUsage.rss()));
    }
    return `${invalid} invalid; memory after each 20,000: ${readings.join(", ")}`;
  },
  "refusing an entity bomb"() {
    const levels = Array.from({ length: 12 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join("");
    return refusal("xml", `<!DOCTYPE a [<!ENTITY e0 "ha">${levels}]><a>&e12;</a>`);
  },
  "refusing 100,000 nested elements": () => refusal("xml", "<a>".repeat(100_000) + "</a>".repeat(100_000)),
  "refusing 100,000 nested lists": () => refusal("json", "[".repeat(100_000) + "]".repeat(100_000)),
};

const [chosen = "", inChild] = process.argv.slice(2);
if (inChild) {
  CASES[chosen]()
    .then((result) => console.log(`${chosen}: ${result}`))
    .finally(closeAll);
} else {
  for (const name of Object.keys(CASES).filter((name) => name.includes(chosen))) {
    const heap = name.startsWith("refusing") ? ["--max-old-space-size=512"] : [];
    const { status } = spawnSync(process.execPath, ["--expose-gc", ...heap, __filename, name, "child"], {
      stdio: "inherit",
    });
    if (status !== 0) process.exitCode = 1;
  }
}
