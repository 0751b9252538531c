const { setTimeout: sleep } = require("node:timers/promises");

/** Resolves with the first truthy result of `check`. An error that it throws counts as "not yet". */
async function until(check, what = String(check), timeout = 30_000) {
  const deadline = Date.now() + timeout;
  for (let pause = 2; ; pause = Math.min(pause * 2, 50)) {
    let cause;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}${cause ? `: ${cause.message}` : ""}`);
    await sleep(pause);
  }
}

module.exports = { until };
