const { setTimeout: sleep } = require("node:timers/promises");

const SLOW_TO_LOAD = ["10-mqtt", "21-httprequest", "22-websocket", "70-HTML", "70-JSON", "70-XML", "70-YAML"];

/** Options for a suite that starts Node-RED often and uses none of those core nodes, which take a third of each start. */
const QUICK_START = { settings: `nodesExcludes: ${JSON.stringify(SLOW_TO_LOAD.map((name) => `${name}.js`))},` };

/** A broker prunes a second after a write, and logs a failure to do so a fifth of a second later. */
const PRUNING_MS = 1250;

/**
 * Resolves when the broker has pruned after all that it has written. A pruning that removes nothing shows nowhere, so this
 * lets its timer run out. On a slow machine the overdue timer still rings before Node-RED answers the last looks.
 */
async function afterPruning(red) {
  await red.atRest({ dueWithin: 0 });
  await sleep(PRUNING_MS);
  await red.atRest({ dueWithin: 0 });
}

module.exports = { QUICK_START, afterPruning };
