const { reporters } = require("mocha");

/** Mocha's usual report, with the totals on one line at the end. */
module.exports = class extends reporters.Spec {
  /** In a parallel run, mocha calls this before it has counted each file that did not load or whose process died. */
  epilogue() {}

  done(failureCount, exit) {
    for (const failure of this.failures) if (failure.err?.file) failure.title += ` ${failure.err.file}`;
    super.epilogue();
    const { passes, failures, pending } = this.stats;
    console.log(`${passes} passed, ${failures} failed${pending > 0 ? `, ${pending} skipped` : ""}`);
    exit(failureCount);
  }
};
