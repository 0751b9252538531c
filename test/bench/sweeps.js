// How long one port waits while the store works through hundreds of thousands of another port's messages.
const { setTimeout: sleep } = require("node:timers/promises");
const { Handle, demand, insert, settle } = require("../store/operations.js");
const { addressOf } = require("../../dist/store/postgres/address.js");
const { postgresDriver } = require("../../dist/store/postgres/driver.js");
const { sqliteDriver } = require("../../dist/store/sqlite/driver.js");
const f = require("../support/flows.js");
const { startPostgres } = require("../support/postgres.js");
const { scratchFolder } = require("../support/scratch.js");
const { upTo } = require("../support/suite.js");
const { ask, withBus } = require("./bus.js");
const { report } = require("./measure.js");

const ROWS = 300_000;
const RETRIES = 200_000;

const reportStall = (what, stall) => report(what, `${stall.toFixed(0)} ms`, "at most 250 ms", stall <= 250);

/** The longest that a message takes through another port, from the interchange's receipt until its rows are running. */
function split(broker) {
  const flows = [
    f.broker(broker),
    f.receivePort("table", { format: "csv", split: "rows", timeout: 600 }, "row", "receipt"),
    f.probe("receipt"),
    f.probe("row", "row.ack"),
    f.acknowledge("row.ack"),
    f.node("producers", "producers", { countAt: "ack" }, "other"),
    f.receivePort("other", {}, "ack", "producers"),
    f.acknowledge(),
  ];
  return withBus(flows, async (red) => {
    await ask(red, "oneAtATime", 50, 1);
    red.send("table", { payload: `id,name\n${upTo(ROWS).join(",Hex bolt\n")},Hex bolt\n` });
    await red.seen("receipt");
    let longest = 0;
    while (!red.probes.row) longest = Math.max(longest, ...(await ask(red, "oneAtATime", 10, 2)));
    return longest;
  });
}

/** The longest transaction while a backlog of retries is brought forward. */
async function hasten(driver) {
  const s = new Handle(driver);
  for (let at = 0; at < RETRIES; at += 4000) {
    await s.write(upTo(4000).map((n) => insert(`m${at + n}`, { state: "retrying", due: s.now + 1e6 })));
  }
  await sleep(1000);
  let longest = 0;
  let units = [{ op: "hasten", queue: 1, since: 0 }];
  for (let supply; supply === undefined || supply.nextDue !== undefined;) {
    const began = performance.now();
    [supply] = (await s.apply(units, [demand({ limit: 8 })])).supplies;
    longest = Math.max(longest, performance.now() - began);
    units = supply.messages.map((message) => settle(message, "done"));
  }
  await driver.close();
  return longest;
}

async function main() {
  reportStall("Another port beside a split, SQLite", await split());
  reportStall("Hastening 200,000 retries, SQLite", await hasten(sqliteDriver(`${scratchFolder()}/esb.sqlite`)));
  const postgres = await startPostgres();
  reportStall(
    "Another port beside a split, PostgreSQL",
    await split({ store: "postgres", connection: postgres.newStoreUrl() }),
  );
  const driver = postgresDriver(addressOf(postgres.newStoreUrl()), { changed() {}, signal() {} });
  reportStall("Hastening 200,000 retries, PostgreSQL", await hasten(driver));
  await postgres.stop();
}

void main();
