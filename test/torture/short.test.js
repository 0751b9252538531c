const assert = require("node:assert/strict");
const { needProgram } = require("../support/needs.js");
const { findings } = require("./accounting.js");
const { torture } = require("./torture.js");

describe("A short torture run", () => {
  it("accounts for every receipt through kills, deploys, a full disk and failing syncs @full", async function () {
    this.timeout(600_000);
    needProgram(this, "cc", "build-essential");
    const evidence = await torture({ seed: "short", kills: 12, deploys: 4, diskFaults: 1 });
    assert.deepEqual(findings(evidence), {});

    const { deliveries, faults } = evidence;
    assert.ok(
      faults.some(({ store }) => store?.inFlight.length > 0),
      "no kill found a message in flight",
    );
    assert.ok(
      deliveries.some(({ port, status }) => port === "ordered" && status === 503),
      "nothing was retried",
    );
    assert.ok(
      deliveries.some(({ port }) => port === "dead"),
      "there was no dead letter",
    );
  });
});
