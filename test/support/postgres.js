// A throwaway PostgreSQL server, in a scratch folder and on a free loopback port.
const { execFile, execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");
const pg = require("pg");
const { needProgram } = require("./needs.js");
const { freePort, scratchFolder } = require("./scratch.js");
const { until } = require("./wait.js");

const DEBIAN = "/usr/lib/postgresql";
const running = new Set();
process.prependListener("exit", () => running.forEach((server) => server.kill("SIGQUIT")));

/** PostgreSQL refuses to run as root. */
function unprivilegedUser() {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  return { uid, gid };
}

/**
 * `test` is the mocha test or hook that is skipped if PostgreSQL is not installed. `settings` are the server's.
 * The user "esb" needs no password; any other does.
 */
async function startPostgres(test, settings = {}) {
  const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = versions.map((version) => path.join(DEBIAN, version, "bin"));
  const bin = path.dirname(fs.realpathSync(needProgram(test, "initdb", "postgresql", folders)));
  const data = scratchFolder();
  const user = { ...unprivilegedUser(), cwd: "/" };
  if (user.uid !== undefined) fs.chownSync(data, user.uid, user.gid);
  const initdb = ["-D", data, "-U", "esb", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
  await promisify(execFile)(path.join(bin, "initdb"), initdb, user);
  const access = "host all esb 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
  fs.writeFileSync(path.join(data, "pg_hba.conf"), access);

  const port = await freePort();
  const url = `postgres://esb@127.0.0.1:${port}/postgres`;
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings };
  const args = ["-D", data, ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  let server;
  let stores = 0;

  const postgres = {
    port,
    url,
    /** The folder of its programs, such as pg_dump. */
    bin,
    log: "",
    /** The address of an empty store. `through` is the port of a proxy to the server. */
    newStoreUrl: (through = port) => `postgres://esb@127.0.0.1:${through}/postgres?schema=store_${++stores}`,

    /** A connection of the caller's own, in the schema of `storeUrl`. */
    async connect(storeUrl = url) {
      const schema = new URL(storeUrl).searchParams.get("schema") ?? "esb";
      const client = new pg.Client({ connectionString: url, options: `-c search_path=${schema}` });
      await client.on("error", () => {}).connect();
      return client;
    },

    /** Runs SQL in the schema of `storeUrl`, and gives the rows. */
    async query(sql, storeUrl) {
      const client = await postgres.connect(storeUrl);
      return (await client.query(sql).finally(() => client.end())).rows;
    },

    async start() {
      const started = spawn(path.join(bin, "postgres"), args, { ...user, stdio: ["ignore", "ignore", "pipe"] });
      running.add((server = started));
      started.on("exit", () => running.delete(started)).stderr.on("data", (text) => (postgres.log += text));
      await until(() => postgres.query("SELECT 1"), "PostgreSQL to start");
    },

    /** With `crash`, it writes nothing more, and has to recover when it starts again. */
    async stop({ crash = false } = {}) {
      if (!running.has(server)) return;
      server.kill(crash ? "SIGQUIT" : "SIGINT");
      await once(server, "exit");
    },

    async restart(how) {
      await postgres.stop(how);
      await postgres.start();
    },
  };
  await postgres.start();
  return postgres;
}

module.exports = { startPostgres };
