// Keys and messages that need no program. They are dated long ago, so that a test can choose a day on either side of an expiry.
const openpgp = require("openpgp");

const DAY = 86_400;
const MADE = new Date("2020-01-01T00:00:00Z");

/** The date this many days after the keys were made. */
const day = (days) => new Date(MADE.getTime() + days * DAY * 1000);

/** `days` is how long the key lasts. The other options are the library's. */
async function newKey(name, { days = 0, ...options } = {}) {
  const made = { userIDs: { name }, date: MADE, keyExpirationTime: days * DAY, format: "object", ...options };
  const { privateKey, publicKey } = await openpgp.generateKey(made);
  const id = publicKey.getKeyID().toHex().toUpperCase();
  return { privateKey, publicKey, id, public: publicKey.armor(), private: privateKey.armor() };
}

/** The armoured public key, revoked for `reason`, which is the library's name for it. */
async function revoked({ privateKey }, reason = "keyCompromised", date = day(1)) {
  const reasonForRevocation = { flag: openpgp.enums.reasonForRevocation[reason] };
  return (await openpgp.revokeKey({ key: privateKey, reasonForRevocation, date })).publicKey;
}

/** A message that is signed `by` one key or several, encrypted `to` a key, or both. It is armoured unless `format` says otherwise. */
async function messageOf(text, { by = [], to, date = day(2), ...options }) {
  const message = await openpgp.createMessage({ binary: Buffer.from(text) });
  const signingKeys = [by].flat().map(({ privateKey }) => privateKey);
  const given = { message, signingKeys, date, ...options };
  const made = await (to ? openpgp.encrypt({ ...given, encryptionKeys: to.publicKey }) : openpgp.sign(given));
  return typeof made === "string" ? made : Buffer.from(made);
}

async function clearSigned(text, { privateKey }) {
  return openpgp.sign({
    message: await openpgp.createCleartextMessage({ text }),
    signingKeys: privateKey,
    date: day(2),
  });
}

module.exports = { day, newKey, revoked, messageOf, clearSigned };
