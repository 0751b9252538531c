const assert = require("node:assert/strict");
const openpgp = require("openpgp");
const { openSigners } = require("../../dist/pipeline/index.js");
const { GnuPG } = require("../support/gnupg.js");
const { clearSigned, day, messageOf, newKey, revoked } = require("./openpgp-keys.js");
const { closeAll, faultOf, open, refuses } = require("./support.js");

const opened = [];

/** `parties` has the armoured key, or keys, of each. Gives the function that tells a payload's party, or why it has none. */
async function judge(parties, host) {
  const signerKeys = Object.entries(parties).flatMap(([party, keys]) => [keys].flat().map((key) => ({ party, key })));
  const signers = await openSigners(signerKeys, { maxBytes: 1 << 20, ...host });
  opened.push(signers);
  return async (payload, date = day(3)) => {
    const { party, fault } = await signers.verify({ payload }, Number(date));
    return party ?? `${fault.reason}: ${fault.description}`;
  };
}

const contentOf = async (payload, host) =>
  (await (await open({}, { signed: true, ...host })).read({ payload })).payload;

describe("the party of an OpenPGP signature", () => {
  let ann, bob, stranger, port;
  before(async () => {
    [ann, bob, stranger, port] = await Promise.all(["Ann", "Bob", "Stranger", "Port"].map((name) => newKey(name)));
  });
  afterEach(() => {
    opened.splice(0).forEach((signers) => signers.close());
    return closeAll();
  });

  it("is found in each form of signed message, whose content goes on", async () => {
    const partyOf = await judge({ ann: ann.public, bob: bob.public });
    const armoured = await messageOf("hello\n", { by: bob });
    for (const payload of [
      armoured,
      Buffer.from(`\uFEFF${armoured.replaceAll("\n", "\r\n")}\r\n`, "utf16le"),
      await messageOf("hello\n", { by: bob, format: "binary" }),
      `\uFEFF\n${await clearSigned("hello", bob)}\n\n`.replaceAll("\r", ""),
    ]) {
      assert.equal(await partyOf(payload), "bob");
      assert.equal(String(await contentOf(payload)), "hello\n");
    }
  });

  it("is found inside an encrypted message, whether it was signed in the same step or before", async () => {
    const host = { decryptionKey: port.private };
    const partyOf = await judge({ ann: ann.public }, host);
    const signed = await messageOf("hello", { by: ann });
    for (const payload of [await messageOf("hello", { by: ann, to: port }), await messageOf(signed, { to: port })]) {
      assert.equal(await partyOf(payload), "ann");
      assert.equal(String(await contentOf(payload, host)), "hello");
    }
    assert.match(await partyOf(await messageOf("hello", { to: port })), /^unauthorized: .*not signed/);
    assert.match(await partyOf(signed), /^decrypt: .*only signed/);
    const keyless = await judge({ ann: ann.public });
    assert.match(await keyless(await messageOf("hello", { by: ann, to: port })), /^decrypt: .*no decryptionKey/);
  });

  it("is the first listed that has a good signature, by any of its keys or subkeys", async () => {
    const next = await newKey("Bob", { subkeys: [{ sign: true }] });
    const partyOf = await judge({ old: await revoked(port), ann: ann.public, bob: [bob.public, next.public] });
    assert.equal(await partyOf(await messageOf("a", { by: next })), "bob");
    assert.equal(await partyOf(await messageOf("a", { by: [stranger, port, bob] })), "bob");
    assert.equal(await partyOf(await messageOf("a", { by: [bob, ann] })), "ann");
    assert.match(await partyOf(await messageOf("a", { by: Array(17).fill(ann) })), /over 16 signatures/);
  });

  it("is not found without a good signature, and the description says why", async () => {
    const partyOf = await judge({ ann: ann.public });
    const clear = await clearSigned("pay 10", ann);
    const binary = await messageOf("pay 10", { by: ann, format: "binary" });
    const changed = Buffer.from(binary.toString("latin1").replace("pay 10", "pay 99"), "latin1");
    for (const [payload, why] of [
      ["pay 10", /not signed/],
      [Buffer.from("Ärger", "latin1"), /not signed/],
      [{ pay: 10 }, /not signed/],
      [await messageOf("pay 10", { by: stranger }), new RegExp(`unknown key.*${stranger.id}`)],
      [changed, /changed after it was signed/],
      [clear.replace("pay 10", "pay 99"), /changed after it was signed/],
      [`pay 99\n${clear}`, /text outside its signed block/],
      [`${clear}pay 99`, /text outside its signed block/],
      [clear + clear, /text outside its signed block/],
      [clear.replace("Hash:", "Comment: pay 99\nHash:"), /text outside its signed block/],
      [`${await messageOf("pay 10", { by: ann })}pay 99`, /text outside its signed block/],
      [await messageOf("pay 10", { by: ann, detached: true }), /detached/],
      [await messageOf("pay 10", { by: ann, detached: true, format: "binary" }), /detached/],
    ]) {
      const verdict = await partyOf(payload);
      assert.match(verdict, why);
      assert.match(verdict, /^unauthorized: (?!.*pay \d)/);
    }
    for (const payload of [binary.subarray(0, -5), Buffer.concat([binary, binary])]) {
      assert.match(await partyOf(payload), /^decrypt: .*not a whole OpenPGP message/);
    }
  });

  it("is not taken from a signature that the party has made over a key", async () => {
    const [certification] = ann.publicKey.users[0].selfCertifications;
    const packets = new openpgp.PacketList();
    packets.push(certification);
    const signature = new openpgp.Signature(packets).armor();
    const partyOf = await judge({ ann: ann.public });
    assert.match(
      await partyOf(`-----BEGIN PGP SIGNED MESSAGE-----\n\npay 99\n${signature}`),
      /not one over a document/,
    );
  });

  it("leaves what is no OpenPGP message as it is, for a port that lets it in", async () => {
    for (const payload of [
      "plain",
      { a: 1 },
      Buffer.from("\x89PNG\r\n", "latin1"),
      `a\n${await clearSigned("b", ann)}`,
    ]) {
      assert.equal(await contentOf(payload), payload);
    }
  });

  it("is judged as of the day on which the message came", async () => {
    const brief = await newKey("Brief", { days: 10 });
    const retired = await revoked(bob, "keyRetired", day(10));
    const partyOf = await judge({
      brief: brief.public,
      bob: [bob.public, retired],
      ann: await revoked(ann, undefined, day(10)),
    });
    const [byBrief, byBob] = [await messageOf("a", { by: brief }), await messageOf("a", { by: bob })];
    assert.match(await partyOf(byBrief, day(11)), new RegExp(`${brief.id}, which expired on 2020-01-11`));
    assert.match(await partyOf(byBob, day(11)), /which is revoked/);
    assert.equal(await partyOf(byBrief, day(9)), "brief");
    assert.equal(await partyOf(byBob, day(9)), "bob");
    // A stolen key can sign with any date.
    assert.match(await partyOf(await messageOf("a", { by: ann }), day(9)), /which is revoked/);

    const extended = await openpgp.reformatKey({
      privateKey: brief.privateKey,
      userIDs: { name: "Brief" },
      date: day(20),
    });
    assert.equal(await (await judge({ brief: extended.publicKey }))(byBrief, day(11)), "brief");
  });

  it("allows for a signer's clock that is a little ahead", async () => {
    const partyOf = await judge({ ann: ann.public });
    const payload = await messageOf("a", { by: ann, date: day(0) });
    assert.equal(await partyOf(payload, day(0) - 14 * 60_000), "ann");
    assert.match(await partyOf(payload, day(0) - 16 * 60_000), /Check the sender's clock/);
  });

  it("needs keys that can be read, each of one party", async () => {
    await refuses(judge({ ann: ann.public, bob: "key" }), "signerKeys[2].key", /armoured public keys/);
    await refuses(judge({ ann: ann.public, bob: bob.public + ann.public }), "signerKeys[2].key", /that of "ann"/);
  });

  describe("in what GnuPG writes @full", () => {
    const content = Buffer.from("-a;\xe4 \t\r\n- b\r\n\r\nFrom c\r\n", "latin1");
    let gpg, us, host;
    const make = async (...args) => (await gpg.run(args, content)).output;
    const judgeNow = async (parties, host) => {
      const partyOf = await judge(parties, host);
      return (payload) => partyOf(payload, Date.now());
    };

    before(async function () {
      gpg = new GnuPG(this);
      us = await gpg.newKey("Us", { primary: "rsa2048 sign never", subkeys: ["rsa2048 encr never"] });
      host = { decryptionKey: us.privateKey };
    });
    after(() => gpg?.stop());

    for (const [name, primary, ...subkeys] of [
      ["an Ed25519 key", "ed25519 sign never"],
      ["an RSA subkey", "ed25519 cert never", "rsa2048 sign never"],
      ["a DSA key", "dsa2048 sign never"],
    ]) {
      it(`is found for ${name}, with the content that GnuPG itself gives`, async () => {
        const key = await gpg.newKey(name, { primary, subkeys });
        const partyOf = await judgeNow({ partner: key.publicKey });
        for (const form of [
          "--sign",
          "--sign --armor",
          "--sign -z0",
          "--sign -u Us",
          "--clearsign",
          "--clearsign -u Us",
        ]) {
          const payload = await make("-u", key.id, ...form.split(" "));
          assert.equal(await partyOf(payload), "partner", form);
          assert.deepEqual(await contentOf(payload), (await gpg.open(payload)).content, form);
        }
        assert.equal(await partyOf(await make("-u", key.id, "--sign", "--textmode")), "partner");
        const encrypted = await make("-u", key.id, "-r", us.id, "--sign", "--encrypt");
        assert.equal(await (await judgeNow({ partner: key.publicKey }, host))(encrypted), "partner");
        assert.deepEqual(await contentOf(encrypted, host), content);
      });
    }

    it("is not found for SHA-1, a short key, an expired signature or a second message", async () => {
      const short = await gpg.newKey("Short", { primary: "dsa1024 sign never", subkeys: [] });
      const partyOf = await judge({ us: us.publicKey, short: short.publicKey });
      const expiring = await make("-u", us.id, "--sign", "--default-sig-expire", "1d");
      const later = Date.now() + 2 * 86_400_000;
      assert.match(await partyOf(await make("-u", us.id, "--sign", "--digest-algo", "SHA1"), later), /uses SHA1/);
      assert.match(await partyOf(await make("-u", short.id, "--sign", "--digest-algo", "SHA256"), later), /too weak/);
      assert.match(await partyOf(expiring, later), /had expired when it came/);
      for (const algorithm of ["none", "zip", "zlib", "bzip2"]) {
        const signed = await make("-u", us.id, "--sign", "--compress-algo", algorithm);
        assert.equal(await partyOf(signed, later), "us", algorithm);
        assert.match(await partyOf(Buffer.concat([signed, signed]), later), /^decrypt: /, algorithm);
      }
    });

    it("stops unpacking a signed message at the size limit", async () => {
      const partyOf = await judgeNow({ us: us.publicKey });
      for (const algorithm of ["zip", "bzip2"]) {
        const { output } = await gpg.run(["-u", us.id, "--sign", "--compress-algo", algorithm], Buffer.alloc(8 << 20));
        assert.match(await partyOf(output), /limit of 1 MiB/);
      }
    });

    describe("and its decryption", () => {
      const decrypted = async (payload, keys = host) => (await (await open({}, keys)).read({ payload })).payload;
      const encrypted = (options) => make("-r", us.id, "--encrypt", ...options.split(" "));

      it("reads old ciphers, every compression, a hidden recipient and a SHA-1 signature", async () => {
        for (const options of [
          ...["AES", "AES192", "TWOFISH", "CAST5", "3DES", "BLOWFISH"].map((cipher) => `--cipher-algo ${cipher}`),
          ...["none", "zip", "zlib", "bzip2"].map((algorithm) => `--compress-algo ${algorithm}`),
          "--throw-keyids",
          "--sign -u Us --digest-algo SHA1",
        ]) {
          assert.deepEqual(await decrypted(await encrypted(options)), content, options);
        }
      });

      it("reads a message for an ElGamal key, and one that a password opens too", async () => {
        const old = await gpg.newKey("Old", { primary: "dsa1024 sign never", subkeys: ["elg2048 encr never"] });
        assert.deepEqual(
          await decrypted(await make("-r", old.id, "--encrypt"), { decryptionKey: old.privateKey }),
          content,
        );
        const { output } = await gpg.run(["-r", us.id, "--encrypt", "--symmetric"], content, "word");
        assert.deepEqual(await decrypted(output), content);
      });

      it("fails the rest with their true cause", async () => {
        const damaged = await encrypted("--cipher-algo TWOFISH");
        damaged[damaged.length - 5] ^= 1;
        for (const [payload, why] of [
          [await encrypted("--cipher-algo IDEA"), /cipher IDEA/],
          [await encrypted("--cipher-algo CAMELLIA256"), /Camellia/],
          [await encrypted("--rfc2440 --cipher-algo CAST5"), /no integrity protection/],
          [(await gpg.run(["--symmetric"], content, "word")).output, /with a password/],
          [await make("-u", us.id, "--sign"), /only signed/],
          [await make("-u", us.id, "--clearsign"), /only signed/],
          [await make("--store"), /is not encrypted\./],
          [Buffer.concat([await encrypted("-z0"), await encrypted("-z0")]), /OpenPGP message/],
          [damaged, /is for this port's key, but is damaged/],
        ]) {
          await faultOf(decrypted(payload), "decrypt", why);
        }
      });

      it("names the keys that a message is for", async () => {
        const other = await gpg.newKey("Other");
        const [, id] = /ENC_TO (\w+)/.exec((await gpg.open(await make("-r", other.id, "--encrypt"))).log);
        const payload = await make("-r", other.id, "--encrypt");
        const { detail } = await faultOf(decrypted(payload), "decrypt", /not encrypted for this port's key/);
        assert.match(detail, new RegExp(`encrypted for ${id}\\. This port's key has the ids ${us.id}, `));
      });
    });
  });
});
