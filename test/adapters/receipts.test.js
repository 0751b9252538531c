const assert = require("node:assert/strict");
const { receiptOf } = require("../../dist/adapters/http/receipt.js");

describe("the receipt for an outcome", () => {
  const error = new Error("Why.");
  const failure = { reason: "invalid", description: "Wrong." };

  it("has the status that tells an HTTP sender whether to send again", () => {
    const cases = [
      [202, { kind: "stored", id: "a" }],
      [202, { kind: "duplicate", id: "a" }],
      [202, { kind: "routed", id: "a" }],
      [200, { kind: "replied", reply: { payload: "" } }],
      [404, { kind: "replied", reply: { statusCode: 404, payload: "" } }],
      [401, { kind: "refused", why: "unauthenticated", error }],
      [413, { kind: "refused", why: "too-large", error }],
      [422, { kind: "refused", why: "unstorable", error }],
      [422, { kind: "refused", why: "unexpected", error }],
      [422, { kind: "failed", id: "a", why: "unprocessable", failure }],
      [502, { kind: "failed", id: "a", why: "undelivered", failure }],
      [504, { kind: "failed", id: "a", why: "timeout", failure }],
      [503, { kind: "unavailable", error }],
    ];
    for (const [status, outcome] of cases) assert.equal(receiptOf(outcome).statusCode, status, JSON.stringify(outcome));
  });

  it("says why a message is refused, but not why the store is unavailable", () => {
    assert.equal(receiptOf({ kind: "refused", why: "too-large", error }).payload.description, "Why.");
    assert.doesNotMatch(JSON.stringify(receiptOf({ kind: "unavailable", error })), /Why/);
  });
});
