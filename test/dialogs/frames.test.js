const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { frameOf, isAcknowledgementOf, requestIn } = require("../../dist/engine/dialogs/network/frames.js");

const ID = "019b0000-0000-7000-8000-000000000001";
const BAD_NAMES = [1, null, "a\0b"];
const BAD_COUNTS = [-1, 1.5, "1", 2 ** 53, NaN, Infinity, null];
const BAD_IDS = ["", ID.toUpperCase(), `${ID}\n`, 1];

const request = () => {
  const parcel = { id: ID, trace: ID, properties: {}, body: Buffer.from("x"), hops: 0 };
  const ending = { error: { code: -1, description: "" } };
  const dialog = { sender: "target", fromService: "A", contract: "C", first: 1, opens: false, ending };
  return { is: "deliver", envelopes: [{ id: ID, service: "B", via: ["far"], parcels: [parcel], dialog }] };
};

/** For each member of an envelope, values that it may not have. `undefined` is there for those that it must have. */
const REFUSED = {
  id: [undefined, ...BAD_IDS],
  service: [undefined, ...BAD_NAMES],
  instance: BAD_NAMES,
  via: [undefined, [], "far", ["a\0b"]],
  path: ["far", [1]],
  batch: [1, null],
  parcels: [undefined, {}, [null]],
  "parcels.0.id": [undefined, ...BAD_IDS],
  "parcels.0.trace": [undefined, ...BAD_IDS],
  "parcels.0.properties": [undefined, [], null],
  "parcels.0.context": [[], null],
  "parcels.0.body": [undefined, "x", [1], {}],
  "parcels.0.hops": [undefined, ...BAD_COUNTS],
  "parcels.0.type": [1],
  "parcels.0.party": [1],
  "parcels.0.level": ["other", null],
  "parcels.0.failedAt": [1],
  "parcels.0.sealedFor": [1],
  "parcels.0.fromNotice": ["yes"],
  "parcels.0.isRegrouped": ["yes"],
  "parcels.0.cameWith": ["upload"],
  "parcels.0.cameAs": ["1", -1, 1.5],
  "parcels.0.keyedAt": ["in", ["in"], { in: 1 }],
  dialog: [[], null],
  "dialog.sender": [undefined, "any"],
  "dialog.fromService": [undefined, ...BAD_NAMES],
  "dialog.contract": [undefined, ...BAD_NAMES],
  "dialog.first": [undefined, 0, ...BAD_COUNTS],
  "dialog.opens": [undefined, 1],
  "dialog.lifeLeft": BAD_COUNTS,
  "dialog.ending": [true, null],
  "dialog.ending.error.code": [undefined, 1.5, "1", -(2 ** 53)],
  "dialog.ending.error.description": [undefined, 1],
};

describe("The frames of a link", () => {
  it("are read as requests, whatever members they have that the protocol does not name", () => {
    for (const each of [request(), { is: "wake", more: 1 }, { is: "principal" }, { is: "deliver", envelopes: [] }])
      assert.deepEqual(requestIn(frameOf(each)), each);
  });

  it("are refused if they are no request", () => {
    for (const each of [null, [], "wake", {}, { is: "other" }, { is: "deliver" }])
      assert.equal(requestIn(frameOf(each)), undefined);
    assert.equal(requestIn(Buffer.from([0xdc])), undefined);
  });

  it("are refused for any member of the wrong shape", () => {
    for (const [path, values] of Object.entries(REFUSED)) {
      for (const value of values) {
        const [changed, keys] = [request(), path.split(".")];
        keys.slice(0, -1).reduce((parent, key) => parent[key], changed.envelopes[0])[keys.at(-1)] = value;
        assert.equal(requestIn(frameOf(changed)), undefined, `${path}: ${value}`);
      }
    }
  });

  it("acknowledge an envelope only in the protocol's words, and for no more parcels than it has", () => {
    const [envelope] = request().envelopes;
    const stored = { is: "stored", instance: "far", count: 1 };
    const good = [stored, { ...stored, count: 0, error: { code: 1, description: "" } }, { is: "kept", why: "" }];
    const changes = [{ count: 2 }, { count: -1 }, { instance: "\ud800" }, { instance: undefined }, { error: {} }];
    const bad = [undefined, true, { is: "kept" }, ...changes.map((change) => ({ ...stored, ...change }))];
    const accepted = [...good, ...bad].filter((each) => isAcknowledgementOf(envelope, each));
    assert.deepEqual(accepted, good);
  });

  it("load their validator only when the first is read", () => {
    const dist = (file) => JSON.stringify(require.resolve(`../../dist/engine/dialogs/${file}`));
    const script = `
      const isLoaded = () => require.resolve("ajv") in require.cache;
      require(${dist("dialogs.js")});
      const before = isLoaded();
      require(${dist("network/frames.js")}).requestIn(Buffer.from([0xc0]));
      process.stdout.write(String([before, isLoaded()]));`;
    assert.equal(execFileSync(process.execPath, ["-e", script], { cwd: __dirname, encoding: "utf8" }), "false,true");
  });
});
