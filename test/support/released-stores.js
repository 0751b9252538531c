// Copies of the stores that release 0.1.0 wrote. test/fixtures/stores/make.js says what is in them.
const fs = require("node:fs");
const path = require("node:path");

const fixture = (name) => path.join(__dirname, "../fixtures/stores/0.1.0", name);

/** Puts the SQLite store into a folder, and gives its path. */
function copyReleasedSqlite(folder) {
  const file = path.join(folder, "esb.sqlite");
  fs.copyFileSync(fixture("esb.sqlite"), file);
  return file;
}

/** Puts the PostgreSQL store into the server's schema "esb", in place of what is there, and gives its URL. */
async function restoreReleasedPostgres(postgres) {
  await postgres.query(`DROP SCHEMA IF EXISTS esb CASCADE; ${fs.readFileSync(fixture("postgres.sql"), "utf8")}`);
  // The killed instance's lease has run out, even where the date is earlier than that of the dump.
  await postgres.query("UPDATE leases SET renewed_at = now() - interval '1 hour'");
  return postgres.url;
}

/** What the release's admin API said of the store "sqlite" or "postgres". */
const releasedContents = (kind) => JSON.parse(fs.readFileSync(fixture(`${kind}.json`), "utf8"));

module.exports = { copyReleasedSqlite, restoreReleasedPostgres, releasedContents };
