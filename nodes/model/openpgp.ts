/** The packets that a message starts with: a session key, a signature, a one-pass signature or compressed data. */
const FIRST_TAGS = new Set([1, 2, 3, 4, 8]);
const MARKER_TAG = 10;
/** Each of those begins with a version or an algorithm, which is no higher than this, and so is no character of a text. */
const HIGHEST_VERSION = 6;

/** Whether bytes start as an OpenPGP message without armour does (RFC 9580, 4.2). */
export function isBinaryOpenPgp(bytes: Uint8Array): boolean {
  const [first = 0, second = 0] = bytes;
  if (first < 0x80) return false;
  const isLegacy = first < 0xc0;
  const tag = isLegacy ? (first >> 2) & 0x0f : first & 0x3f;
  const modernLength = second === 255 ? 5 : second >= 192 && second < 224 ? 2 : 1;
  const body = bytes.subarray(1 + (isLegacy ? (1 << (first & 3)) % 8 : modernLength));
  if (tag === MARKER_TAG) return String.fromCharCode(...body.subarray(0, 3)) === "PGP";
  return FIRST_TAGS.has(tag) && (body[0] ?? Infinity) <= HIGHEST_VERSION;
}
