const assert = require("node:assert/strict");
const path = require("node:path");
const { util } = require("node-red");
const { flowHost, transformHost } = require("../../dist/palette/expressions.js");
const { openPipeline, openTransform } = require("../../dist/pipeline/index.js");
const { readSettings } = require("../../dist/settings/fields.js");
const { pipelineSchema } = require("../../dist/settings/pipeline.js");
const { transformSchema } = require("../../dist/settings/transform.js");

const FIXTURES = path.join(__dirname, "../fixtures/pipeline");
const opened = [];

/** A pipeline with Node-RED's own expressions, and with paths that start at the fixtures. */
async function open(raw, more = {}) {
  const { settings, problems } = readSettings(pipelineSchema, raw);
  assert.deepEqual(problems, []);
  const host = { userDir: FIXTURES, maxBytes: 64 << 20, ...flowHost({ util }, undefined), ...more };
  const pipeline = await openPipeline(settings, host);
  opened.push(pipeline);
  return pipeline;
}

async function transform(raw) {
  const host = transformHost({ util, settings: { userDir: FIXTURES } }, undefined);
  const made = await openTransform(readSettings(transformSchema, raw).settings, host);
  opened.push(made);
  return made;
}

const map = async (raw, payload, msg = {}) => (await transform(raw)).apply({ ...msg, payload });

const closeAll = () => Promise.all(opened.splice(0).map((pipeline) => pipeline.close()));

const read = async (raw, payload, msg = {}) => (await open(raw)).read({ ...msg, payload });

async function split(raw, payload, msg = {}) {
  const parts = [];
  for await (const chunk of (await open(raw)).split({ ...msg, payload })) parts.push(...chunk);
  return parts;
}

/** The fault that `work` rejects with, which must have this reason and description. */
async function faultOf(work, reason, description) {
  const error = await work.then(
    (result) => assert.fail(`Accepted: ${JSON.stringify(result)?.slice(0, 200)}`),
    (thrown) => thrown,
  );
  if (!error.fault) throw error;
  assert.match(error.fault.description, description);
  assert.equal(error.fault.reason, reason);
  return error.fault;
}

const refuses = (work, setting, problem) => assert.rejects(work, { name: "Setting", setting, problem });

/** What `http in` makes of these bytes when it reads them as UTF-8. */
const posted = (bytes, type) => ({
  payload: bytes.toString().replace(/^\uFEFF/, ""),
  req: { headers: { "content-type": type, "content-length": String(bytes.length) } },
});

const order = (id, total = "9.50") => `<order xmlns="urn:shop">\n<id>${id}</id>\n<total>${total}</total>\n</order>`;
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

/** Space that takes a document past the size at which it goes to a worker thread. */
const PADDING = " ".repeat(200_000);

module.exports = {
  FIXTURES,
  PADDING,
  open,
  transform,
  map,
  closeAll,
  read,
  split,
  faultOf,
  refuses,
  posted,
  order,
  utf16,
};
