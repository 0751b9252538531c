const fs = require("node:fs");
const path = require("node:path");
const Database = require("better-sqlite3");
const { CODE } = require("../../dist/store/state-codes.js");
const { scratchFolder } = require("../support/scratch.js");

const COUNTED = "SELECT queue, state, reason, count, bytes FROM counts WHERE count <> 0 OR bytes <> 0 ORDER BY 1, 2, 3";
const SCANNED = `SELECT queue, state, coalesce(reason, ''), count(*), sum(size) FROM messages NOT INDEXED
  GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`;
const UNPAIRED = `SELECT count(*) FROM messages m FULL JOIN bodies b ON b.position = coalesce(m.body_at, m.position)
  WHERE m.id IS NULL OR b.body IS NULL`;

/** What a store holds, while no process has it open. It reads a copy, so that recovery is still the product's job. */
function inspectStore(file) {
  const folder = scratchFolder();
  const copy = path.join(folder, "copy.sqlite");
  for (const suffix of ["", "-wal"]) if (fs.existsSync(file + suffix)) fs.copyFileSync(file + suffix, copy + suffix);
  const db = new Database(copy, { readonly: true });
  try {
    const value = (sql) => db.prepare(sql).pluck().get();
    const { queues } = JSON.parse(value("SELECT value FROM records WHERE key = 'catalogue'"));
    const unfinished = db.prepare(`SELECT id, queue, state FROM messages WHERE state < ${CODE.done}`).all();
    return {
      integrity: db.pragma("integrity_check", { simple: true }),
      counted: db.prepare(COUNTED).raw().all(),
      scanned: db.prepare(SCANNED).raw().all(),
      unpaired: value(UNPAIRED),
      unfinished: unfinished.length,
      inFlight: unfinished
        .filter(({ state }) => state === CODE.active)
        .map(({ id, queue }) => ({ id, port: queues.find((each) => each.id === queue).name })),
    };
  } finally {
    db.close();
    fs.rmSync(folder, { recursive: true });
  }
}

module.exports = { inspectStore };
