const assert = require("node:assert/strict");
const openpgp = require("openpgp");
const { transformHost } = require("../../dist/palette/expressions.js");
const { openTransform } = require("../../dist/pipeline/index.js");
const { readSettings } = require("../../dist/settings/fields.js");
const { transformSchema } = require("../../dist/settings/transform.js");
const { GnuPG } = require("../support/gnupg.js");
const { day, newKey, revoked } = require("./openpgp-keys.js");
const { faultOf, refuses } = require("./support.js");

const opened = [];

async function protector({ signingKey, passphrase, ...raw }) {
  const { settings, problems } = readSettings(transformSchema, { kind: "openpgp", ...raw });
  if (problems[0]) throw problems[0];
  const transform = await openTransform({ ...settings, signingKey, passphrase }, transformHost({ settings: {} }));
  opened.push(transform);
  return async (payload) => (await transform.apply({ payload })).payload;
}

const protect = async (raw, payload) => (await protector(raw))(payload);

describe("the transform openpgp", () => {
  let partner, us;
  before(async () => {
    partner = await newKey("Partner");
    us = await newKey("Us", { passphrase: "open sesame" });
  });
  afterEach(() => opened.splice(0).forEach((transform) => transform.close()));

  async function opens(payload, { privateKey } = partner) {
    const message = await openpgp.readMessage({ armoredMessage: payload.toString() });
    const { data } = await openpgp.decrypt({ message, decryptionKeys: privateKey, format: "binary" });
    return Buffer.from(data);
  }

  it("holds bytes as they are, text in the chosen encoding, and an object as JSON", async () => {
    const encrypt = await protector({ recipientKey: partner.public, encoding: "windows-1252" });
    const bytes = Buffer.from([0, 13, 10, 255, 10]);
    assert.deepEqual(await opens(await encrypt(bytes)), bytes);
    assert.deepEqual(await opens(await encrypt("€ \r\n\n")), Buffer.from([0x80, 32, 13, 10, 10]));
    assert.deepEqual(await opens(await encrypt("")), Buffer.alloc(0));
    assert.equal(String(await opens(await encrypt({ total: 1n }))), '{"total":1}');
    assert.match(String(await opens(await encrypt('<?xml version="1.0" encoding="UTF-8"?><a/>'))), /"windows-1252"/i);
    await faultOf(encrypt("a\nb→"), "transform", /line 2, column 2/);
  });

  it("encrypts for every key, however the keys were pasted", async () => {
    const other = await newKey("Other");
    const indented = other.public.replaceAll("\n", "\r\n    ");
    for (const recipientKey of [
      `Partner:\n${partner.public}\nand\n${indented}`,
      (partner.public + other.public).replaceAll("\n", " "),
    ]) {
      const payload = await protect({ recipientKey }, "hello");
      for (const key of [partner, other]) assert.equal(String(await opens(payload, key)), "hello");
    }
  });

  it("refuses at deploy a key that cannot be used, and says why", async () => {
    const expired = await newKey("Expired", { days: 31 });
    const lapsed = await newKey("Lapsed", { subkeys: [{ keyExpirationTime: 86_400 }] });
    const signOnly = await newKey("Signer", { subkeys: [] });
    for (const [recipientKey, problem] of [
      [partner.public + expired.public, `^the key ${expired.id} expired on 2020-02-01$`],
      [lapsed.public, "subkey to encrypt with, but that expired on 2020-01-02"],
      [partner.public + (await revoked(partner)), `${partner.id} is revoked`],
      [signOnly.public, "can only sign"],
      [partner.private, "holds a private key"],
      [partner.public + signOnly.public.slice(0, 200), "block 2 is cut short"],
      [partner.public + signOnly.public.slice(10), "must be whole armoured public keys"],
      ["partner@example.com", "must be whole armoured public keys"],
    ]) {
      await refuses(protector({ recipientKey }), "recipientKey", new RegExp(problem));
    }
    await refuses(protector({ signingKey: expired.private }), "signingKey", /expired on 2020-02-01/);
    await refuses(protector({ signingKey: us.public }), "signingKey", /private key/);
    await refuses(protector({ signingKey: us.private }), "passphrase", /required/);
    await refuses(protector({ signingKey: us.private, passphrase: "guess" }), "passphrase", /does not unlock/);
  });

  it("fails a message once a key has expired, with the key and the day", async () => {
    const { mock } = require("node:test");
    const expiring = await newKey("Expiring", { days: 31 });
    mock.timers.enable({ apis: ["Date"], now: day(30) });
    try {
      const encrypt = await protector({ recipientKey: expiring.public });
      assert.equal(String(await opens(await encrypt("in time"), expiring)), "in time");
      mock.timers.tick(2 * 86_400_000);
      await faultOf(encrypt("late"), "transform", new RegExp(`${expiring.id} expired on 2020-02-01.*resume`));
    } finally {
      mock.timers.reset();
    }
  });

  describe("against GnuPG @full", () => {
    const content = Buffer.from("a;b \r\n-\xe4\0\n", "latin1");
    let gpg;
    before(function () {
      gpg = new GnuPG(this);
    });
    after(() => gpg?.stop());

    for (const [name, primary, subkey] of [
      ["Curve25519", "ed25519", "cv25519"],
      ["RSA", "rsa2048", "rsa2048"],
      ["NIST", "nistp384", "nistp384"],
      ["DSA and ElGamal", "dsa2048", "elg2048"],
    ]) {
      it(`signs, encrypts or does both, armoured or binary, with ${name} keys`, async () => {
        const passphrase = "pässword";
        const key = await gpg.newKey(name, {
          primary: `${primary} sign never`,
          subkeys: [`${subkey} encr never`],
          passphrase,
        });
        const [encrypting, signing] = [{ recipientKey: key.publicKey }, { signingKey: key.privateKey, passphrase }];
        for (const keys of [encrypting, signing, { ...encrypting, ...signing }]) {
          for (const armor of [true, false]) {
            const payload = await protect({ ...keys, armor }, content);
            assert.equal(payload.toString("latin1").startsWith("-----BEGIN PGP MESSAGE-----"), armor);
            const { log, ...found } = await gpg.open(payload, passphrase);
            assert.deepEqual(found, { content, signers: keys.signingKey ? [key.fingerprint] : [] });
            assert.equal(log.includes("DECRYPTION_OKAY"), "recipientKey" in keys);
          }
        }
      });
    }

    it("uses no AEAD, even for a key that asks for it or beside a key of version 6", async () => {
      const modern = await newKey("Modern", { config: { aeadProtect: true } });
      const six = await newKey("Six", { type: "curve25519", config: { v6Keys: true, aeadProtect: true } });
      await gpg.run(["--import"], modern.private);
      assert.deepEqual((await gpg.open(await protect({ recipientKey: modern.public }, content))).content, content);
      const forBoth = await protect({ recipientKey: six.public + modern.public }, content);
      assert.deepEqual((await gpg.open(forBoth)).content, content);
      assert.deepEqual(await opens(forBoth, six), content);
    });

    it("signs with a subkey whose primary key is kept elsewhere, and refuses an export with no secret to sign", async () => {
      const withoutPrimary = async ({ fingerprint }) =>
        (await gpg.run(["--armor", "--export-secret-subkeys", fingerprint])).output.toString();
      const key = await gpg.newKey("Offline", { primary: "ed25519 cert never", subkeys: ["ed25519 sign never"] });
      const signed = await protect({ signingKey: await withoutPrimary(key) }, content);
      assert.deepEqual((await gpg.open(signed)).signers, [key.fingerprint]);
      const signingKey = await withoutPrimary(await gpg.newKey("Stub"));
      await refuses(protector({ signingKey }), "signingKey", /cannot sign/);
    });

    it("refuses a key that is too short", async () => {
      const { publicKey } = await gpg.newKey("Short", { subkeys: ["rsa1024 encr never"] });
      await refuses(protector({ recipientKey: publicKey }), "recipientKey", /too weak, with 1024 bits/);
    });
  });
});
