// A partner's real GnuPG, with a scratch home of its own and no network.
const { execFile } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { needProgram } = require("./needs.js");
const { scratchFolder } = require("./scratch.js");

class GnuPG {
  /** `test` is the mocha test or hook, which is skipped without GnuPG. Call `stop` afterwards. */
  constructor(test) {
    this.program = needProgram(test, "gpg", "gnupg");
    this.home = scratchFolder();
    // The agent would otherwise spend a tenth of a second on each use of a passphrase.
    fs.writeFileSync(path.join(this.home, "gpg-agent.conf"), "s2k-count 65536\n");
  }

  /** Gives gpg's `output` as bytes, and its `log` with the status lines. It rejects unless gpg exits with 0. */
  run(args, input = "", passphrase = "") {
    const always = ["--homedir", this.home, "--batch", "--yes", "--disable-dirmngr", "--status-fd", "2"];
    const trusting = ["--trust-model", "always", "--pinentry-mode", "loopback", "--passphrase", passphrase];
    return new Promise((resolve, reject) => {
      const options = { encoding: "buffer", maxBuffer: Infinity };
      const { stdin } = execFile(this.program, [...always, ...trusting, ...args], options, (error, output, log) =>
        error ? reject(error) : resolve({ output, log: log.toString() }),
      );
      // A command that reads no input may have ended already.
      stdin.on("error", () => {}).end(input);
    });
  }

  /**
   * Makes a key, and gives its `fingerprint`, its `id`, and its armoured `publicKey` and `privateKey`. `primary` and each
   * of `subkeys` are the algorithm, usage and expiry that `--quick-generate-key` takes. `options` go to each command.
   */
  async newKey(
    name,
    { primary = "ed25519 sign never", subkeys = ["cv25519 encr never"], passphrase, options = [] } = {},
  ) {
    const run = (...args) => this.run([...options, ...args], "", passphrase);
    const { log } = await run("--quick-generate-key", name, ...primary.split(" "));
    const [, fingerprint] = /KEY_CREATED \w (\w+)/.exec(log);
    for (const subkey of subkeys) await run("--quick-add-key", fingerprint, ...subkey.split(" "));
    const privateKey = (await run("--armor", "--export-secret-keys", fingerprint)).output.toString();
    return { fingerprint, id: fingerprint.slice(-16), publicKey: await this.publicKeys(fingerprint), privateKey };
  }

  /** These keys as they are now, in one armoured block. */
  async publicKeys(...fingerprints) {
    return (await this.run(["--armor", "--export", ...fingerprints])).output.toString();
  }

  /** Decrypts and verifies. Gives the `content` as bytes, and the fingerprints of the keys with good signatures as `signers`. */
  async open(message, passphrase) {
    const { output, log } = await this.run(["--decrypt"], message, passphrase);
    const signers = [...log.matchAll(/^\[GNUPG:\] VALIDSIG .* (\w+)$/gm)].map(([, fingerprint]) => fingerprint);
    return { content: output, signers, log };
  }

  /** Ends the agent that gpg has started for this home. */
  stop() {
    const gpgconf = path.join(path.dirname(this.program), "gpgconf");
    return new Promise((resolve) => execFile(gpgconf, ["--homedir", this.home, "--kill", "gpg-agent"], resolve));
  }
}

module.exports = { GnuPG };
