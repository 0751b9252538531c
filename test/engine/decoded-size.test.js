const assert = require("node:assert/strict");
const fc = require("fast-check");
const { encode } = require("../../dist/store/codec.js");
const { decodedSize } = require("../../dist/store/decoded-size.js");

describe("The size of a value once it is decoded", () => {
  it("counts what follows a value of any kind, so it never loses its place", () => {
    const kinds = { withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true };
    const long = fc.constantFrom(40, 300, 70_000).chain((length) => {
      const members = Object.fromEntries(Array.from({ length }, (_, n) => [`k${n}`, n]));
      return fc.constantFrom("é".repeat(length), Buffer.alloc(length, 0xdd), Array(length).fill(-200), members);
    });
    const text = "x".repeat(5000);
    const property = fc.property(fc.oneof({ arbitrary: fc.anything(kinds), weight: 20 }, long), (value) => {
      const sizeWith = (last) => decodedSize(encode({ value, last }));
      assert.equal(sizeWith(text) - sizeWith(""), text.length);
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });

  it("sees through a list that claims more items than follow", () => {
    assert.ok(decodedSize(Buffer.from([0xdd, 0x01, 0, 0, 0, 1])) >= 8 * 2 ** 24);
  });
});
