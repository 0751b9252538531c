/** The packets that a message starts with, by their tags, and the versions or algorithms with which their bodies begin. */
const FIRST_PACKETS: Record<number, number[] | undefined> = {
  1: [3, 6], // A session key for a public key
  2: [3, 4, 6], // A signature
  3: [4, 5, 6], // A session key for a password
  4: [3, 6], // A one-pass signature
  8: [0, 1, 2, 3], // Compressed data
};
const MARKER_TAG = 10;

/** Whether bytes start as an OpenPGP message without armour does (RFC 9580, 4.2). */
export function isBinaryOpenPgp(bytes: Uint8Array): boolean {
  const [first = 0, second = 0] = bytes;
  if (first < 0x80) return false;
  const isLegacy = first < 0xc0;
  const tag = isLegacy ? (first >> 2) & 0x0f : first & 0x3f;
  const modernLength = second === 255 ? 5 : second >= 192 && second < 224 ? 2 : 1;
  const body = bytes.subarray(1 + (isLegacy ? (1 << (first & 3)) % 8 : modernLength));
  if (tag === MARKER_TAG) return String.fromCharCode(...body.subarray(0, 3)) === "PGP";
  return FIRST_PACKETS[tag]?.includes(body[0] ?? -1) ?? false;
}
