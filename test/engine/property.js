const fc = require("fast-check");

/**
 * Tests a costly property on one seeded series of `all` cases. The `first` of them are one test, and the rest are
 * another that only the full set runs. The variables SEED and RUNS choose another series and another length.
 */
function itHolds(title, { first, all }, property) {
  const seed = Number(process.env.SEED ?? 4711);
  const last = Number(process.env.RUNS ?? all);
  function itHoldsFor(from, to, tag) {
    if (from >= to) return;
    it(`${title}, in cases ${from + 1} to ${to}${tag}`, function () {
      this.timeout(600_000);
      return fc.assert(property, { seed, path: String(from), numRuns: to - from, endOnFailure: true });
    });
  }
  itHoldsFor(0, Math.min(first, last), "");
  itHoldsFor(first, last, " @full");
}

module.exports = { itHolds };
