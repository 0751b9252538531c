// Each case connects as the broker does and with the real psql, and asks the server how each got in.
const assert = require("node:assert/strict");
const { execFile, execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");
const { addressOf } = require("../../dist/store/postgres/address.js");
const { Session } = require("../../dist/store/postgres/session.js");
const f = require("../support/flows.js");
const { needProgram } = require("../support/needs.js");
const { NodeRed } = require("../support/node-red.js");
const { startPostgres } = require("../support/postgres.js");
const { scratchFolder } = require("../support/scratch.js");
const { payloads } = require("../support/suite.js");

const run = promisify(execFile);
const HOW = "SELECT CASE WHEN ssl THEN 'tls' ELSE 'clear' END AS how FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
const ACCESS = `local all all trust
hostssl all tls_only 127.0.0.1/32 trust
hostnossl all clear_only 127.0.0.1/32 trust
hostssl all by_certificate 127.0.0.1/32 cert
host all by_scram 127.0.0.1/32 scram-sha-256
host all by_password 127.0.0.1/32 password
host all esb 127.0.0.1/32 trust
`;
const USERS = ["tls_only", "clear_only", "by_certificate", "by_scram", "by_password"];
const MODES = ["", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const SAFETY = { clear: 0, tls: 1, refused: 2 };

/** Two authorities, and from the first a server's certificate for 127.0.0.1 alone, a client's, and a revocation. */
function makeCertificates(test, cwd) {
  const program = needProgram(test, "openssl", "openssl");
  const openssl = (command) => execFileSync(program, command.split(" "), { cwd, stdio: "ignore" });
  const make = (name, subject, more = "") =>
    openssl(
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -keyout ${name}.key -out ${name}.crt -subj /CN=${subject}${more}`,
    );
  const signed = " -CA right.crt -CAkey right.key -addext basicConstraints=CA:FALSE";
  make("right", "right");
  make("wrong", "wrong");
  make("server", "server", `${signed} -addext subjectAltName=IP:127.0.0.1`);
  make("client", "by_certificate", signed);
  fs.writeFileSync(path.join(cwd, "index"), "");
  fs.writeFileSync(path.join(cwd, "ca.cnf"), "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n");
  const authority = "ca -config ca.cnf -cert right.crt -keyfile right.key";
  openssl(`${authority} -revoke server.crt`);
  openssl(`${authority} -gencrl -crldays 2 -out revoked.crl`);
}

describe("TLS to PostgreSQL, beside psql", () => {
  let secure, plain, files, sockets, home;
  const file = (name) => path.join(files, name);
  const urlOf = (query, { server = secure, user = "esb", host = "127.0.0.1" } = {}) =>
    `postgres://${user}@${host}:${server.port}/postgres?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`.replace(
      /\?$/,
      "",
    );

  before(async function () {
    [files, sockets, home] = [scratchFolder(), scratchFolder(), scratchFolder()];
    makeCertificates(this, files);
    fs.chmodSync(sockets, 0o777);
    [secure, plain] = await Promise.all([
      startPostgres(this, { unix_socket_directories: sockets }),
      startPostgres(this),
    ]);
    const [{ data_directory: data }] = await secure.query("SHOW data_directory");
    const { uid, gid } = fs.statSync(data);
    for (const name of ["server.key", "server.crt", "right.crt"]) {
      fs.writeFileSync(path.join(data, name), fs.readFileSync(file(name)), { mode: 0o600 });
      fs.chownSync(path.join(data, name), uid, gid);
    }
    fs.writeFileSync(path.join(data, "pg_hba.conf"), ACCESS);
    fs.appendFileSync(path.join(data, "postgresql.conf"), "ssl = on\nssl_ca_file = 'right.crt'\n");
    await secure.query(USERS.map((user) => `CREATE USER ${user} SUPERUSER PASSWORD 'secret'`).join(";"));
    await secure.restart();
  });
  after(() => Promise.all([secure?.stop(), plain?.stop()]));

  const environment = (env) => ({ PATH: process.env.PATH, HOME: home, PGPASSWORD: "secret", ...env });

  /** "tls" or "clear", or else the error's message. */
  async function ours(url, env) {
    const before = process.env;
    const { HOME } = before;
    // The home folder is read from the real environment, and not from the object that replaces it.
    before.HOME = environment(env).HOME;
    process.env = environment(env);
    try {
      const session = await Session.open(addressOf(url));
      return (await session.query(HOW).finally(() => session.close()))[0].how;
    } catch (error) {
      return error.message;
    } finally {
      process.env = Object.assign(before, { HOME });
    }
  }

  const psql = (url, env) =>
    run(path.join(secure.bin, "psql"), ["-XAtwc", HOW, url], { env: environment(env) }).then(
      ({ stdout }) => stdout.trim(),
      () => "refused",
    );

  const outcomeOf = (answer) => (answer in SAFETY ? answer : "refused");

  async function assertBoth(expected, url, env) {
    const answer = await ours(url, env);
    assert.deepEqual([outcomeOf(answer), await psql(url, env)], [expected, expected], `${url}: ${answer}`);
    return answer;
  }

  for (const place of ["the URL", "the variables"]) {
    it(`is never less safe, and says what to add where it alone refuses, for each mode in ${place}`, async () => {
      const targets = [{}, { host: "localhost" }, { user: "tls_only" }, { server: plain }];
      for (const mode of MODES) {
        for (const root of ["", file("right.crt"), file("wrong.crt")]) {
          for (const target of targets) {
            const inUrl = place === "the URL";
            const url = urlOf(inUrl ? { sslmode: mode, sslrootcert: root } : {}, target);
            const env = inUrl ? {} : { ...(mode && { PGSSLMODE: mode }), ...(root && { PGSSLROOTCERT: root }) };
            const [answer, theirs] = await Promise.all([ours(url, env), psql(url, env)]);
            const what = `${url} ${JSON.stringify(env)}: ${answer}; psql: ${theirs}`;
            assert.ok(SAFETY[outcomeOf(answer)] >= SAFETY[theirs], what);
            if (outcomeOf(answer) === "refused") assert.match(answer, /sslmode=/, what);
            const canBeVerified = root === file("right.crt") && !target.host && !target.server && mode !== "disable";
            if (canBeVerified) assert.equal(answer, "tls", what);
          }
        }
      }
    });
  }

  it("uses TLS with no sslmode, and clear text only where the server takes nothing else", async () => {
    await assertBoth("tls", urlOf({}));
    await assertBoth("tls", urlOf({}, { user: "tls_only" }));
    await assertBoth("clear", urlOf({}, { user: "clear_only" }));
    await assertBoth("clear", urlOf({}, { server: plain }));
    const wrongPassword = await assertBoth("refused", urlOf({}, { user: "by_scram" }), { PGPASSWORD: "other" });
    assert.match(wrongPassword, /password authentication failed/);
  });

  it("verifies the server for every mode that is named, and connects as its refusal advises", async () => {
    const sslrootcert = file("right.crt");
    const elsewhere = { host: "localhost" };
    for (const sslmode of ["prefer", "require", "verify-ca", "verify-full"]) {
      assert.match(await ours(urlOf({ sslmode })), /certificate.* sslrootcert=FILE.* sslmode=no-verify/);
      assert.match(await ours(urlOf({}), { PGSSLMODE: sslmode }), /certificate.* sslrootcert=FILE/);
      assert.match(await ours(urlOf({ sslmode, sslrootcert }, elsewhere)), /sslmode=verify-ca&uselibpqcompat=true/);
      assert.match(await ours(urlOf({ sslmode }, { server: plain })), /sslmode=disable/);
    }
    for (const query of [
      { ssl: "true" },
      { sslrootcert: file("wrong.crt") },
      { sslmode: "require", sslrootcert: "system" },
    ]) {
      assert.match(await ours(urlOf(query)), /certificate.* sslrootcert=FILE/);
    }
    const asPsql = { sslmode: "verify-ca", uselibpqcompat: "true" };
    assert.equal(await ours(urlOf({ sslmode: "no-verify" })), "tls");
    assert.equal(await ours(urlOf({ ...asPsql, sslmode: "require" })), "tls");
    assert.equal(await ours(urlOf({ ...asPsql, sslrootcert }, elsewhere)), "tls");
    assert.match(await ours(urlOf({ ...asPsql, sslrootcert: file("wrong.crt") })), /certificate/);
    assert.match(await ours(urlOf(asPsql)), /Add sslrootcert=FILE/);
  });

  it("asks for no TLS on a Unix socket, whatever the mode", async () => {
    for (const sslmode of MODES) await assertBoth("clear", urlOf({ host: sockets, sslmode }));
    await assertBoth("clear", urlOf({}, { host: encodeURIComponent(sockets) }), { PGSSLMODE: "verify-full" });
    await assertBoth("clear", "postgres:///postgres?user=esb", {
      PGHOST: sockets,
      PGPORT: String(secure.port),
      PGSSLMODE: "require",
    });
  });

  it("finds the files that psql finds in the home folder", async () => {
    const HOME = scratchFolder();
    fs.mkdirSync(path.join(HOME, ".postgresql"));
    const install = (from, to) => fs.copyFileSync(file(from), path.join(HOME, ".postgresql", to));
    install("right.crt", "root.crt");
    install("client.crt", "postgresql.crt");
    install("client.key", "postgresql.key");
    const url = urlOf({ sslmode: "verify-full" }, { user: "by_certificate" });
    await assertBoth("tls", url, { HOME });
    install("revoked.crl", "root.crl");
    assert.match(await assertBoth("refused", url, { HOME }), /revoked/);
  });

  it("obeys a demand for channel binding", async () => {
    const urlFor = (user, sslmode) => urlOf({ channel_binding: "require", sslmode }, { user });
    await assertBoth("tls", urlFor("by_scram"));
    for (const url of [urlFor("by_scram", "disable"), urlFor("by_password"), urlFor("esb")]) {
      assert.match(await assertBoth("refused", url), /channel_binding=require needs/);
    }
  });

  it("refuses a misspelt mode, a missing or wrong file, and a guard that it cannot honour", async () => {
    assert.match(await assertBoth("refused", urlOf({}), { PGSSLMODE: "requir" }), /PGSSLMODE, that is one of/);
    assert.match(await assertBoth("refused", urlOf({ gssencmode: "require" })), /cannot honour gssencmode/);
    const missing = urlOf({ sslmode: "verify-full", sslrootcert: file("none.crt") });
    assert.match(await assertBoth("refused", missing), /sslrootcert file .*none\.crt cannot be read/);
    const mismatched = urlOf({ sslmode: "require", sslcert: file("client.crt"), sslkey: file("wrong.key") });
    assert.match(await assertBoth("refused", mismatched), /Check sslcert, sslkey/);
  });

  it("lets esb-copy-store and a broker reach a server that insists on TLS, with no sslmode", async () => {
    const red = await NodeRed.start({
      env: { HOME: home },
      flows: [f.broker({ path: "esb.sqlite" }), f.sendPort("out", { transport: "http" })],
    });
    try {
      red.send("out", { payload: "waiting" });
      await red.messages({ state: "queued" });
      await red.stop();
      const connection = urlOf({}, { user: "tls_only" });
      const command = [require.resolve("../../dist/copy-store.js"), red.path("esb.sqlite")];
      const copy = (url) => run(process.execPath, [...command, url], { env: environment() });
      await assert.rejects(copy(`${connection}?sslmode=require`), /Add sslrootcert=FILE/);
      await copy(connection);
      await red.start();
      await red.deploy([f.broker({ store: "postgres", connection }), ...f.sink("out")]);
      await red.messages({ state: "done" });
      assert.deepEqual(payloads(await red.seen("out.out")), ["waiting"]);
    } finally {
      await red.stop();
    }
  });
});
