const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { needProgram } = require("../support/needs");
const { scratchFolder } = require("../support/scratch");

/** A new self-signed `{key, cert}` for 127.0.0.1. */
function makeCertificate(test) {
  const openssl = needProgram(test, "openssl", "openssl");
  const cwd = scratchFolder();
  const command =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -keyout key -out cert " +
    "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync(openssl, command.split(" "), { cwd, stdio: "ignore" });
  return { key: fs.readFileSync(path.join(cwd, "key")), cert: fs.readFileSync(path.join(cwd, "cert")) };
}

module.exports = { makeCertificate };
