const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows } = require("../support/suite.js");

const UNUSABLE = [null, NaN, Infinity, new Date(NaN), { secret: 1 }, ["secret"], Buffer.from("secret")];

/** Each gives a port's settings, and what its destination has received. */
const PLACES = {
  "file name": async () => {
    const folder = scratchFolder();
    return [{ transport: "file", folder, fileName: "{{id}}.txt" }, () => fs.readdirSync(folder), "7.txt"];
  },
  URL: async (serve) => {
    const { url, requests } = await serve();
    return [{ transport: "http", url: `${url}/{{id}}` }, () => requests.map((request) => request.url), "/7"];
  },
  header: async (serve) => {
    const { url, requests } = await serve();
    const headers = [{ name: "x-id", value: "{{id}}" }];
    return [{ transport: "http", url, headers }, () => requests.map((request) => request.headers["x-id"]), "7"];
  },
};

describeFlows(
  "A property that has no form as text",
  (red, serve) => {
    for (const [place, prepare] of Object.entries(PLACES)) {
      it(`fails its message at once in a ${place}, is named, and is no outage`, async () => {
        const [settings, received, good] = await prepare(serve);
        await red.reset([f.broker(), f.sendPort("out", { ...settings, retryRule: "quick" })]);
        red.send("out", ...[...UNUSABLE, 7].map((id) => ({ payload: "x", esb: { properties: { id } } })));
        const ended = await red.messages({ state: "suspended,done" }, UNUSABLE.length + 1);
        assert.deepEqual(received(), [good]);
        for (const { attempts, failure } of ended.slice(0, -1)) {
          assert.equal(attempts, 1);
          assert.match(failure.description, new RegExp(`${place}.* needs the property "id", which is `));
          assert.doesNotMatch(failure.description, /secret/);
        }
        assert.doesNotMatch(red.log, /Deliveries are failing/);
      });
    }
  },
  ["SQLite"],
);
