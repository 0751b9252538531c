// A clear-signed message (RFC 9580, 7). The library takes its text for UTF-8, which a partner's file often is not, so the
// text is cut out here. Strings in this file hold one byte in each character.

export const BEGIN_CLEARTEXT = "-----BEGIN PGP SIGNED MESSAGE-----";
export const BEGIN_SIGNATURE = "-----BEGIN PGP SIGNATURE-----";
const END_SIGNATURE = "-----END PGP SIGNATURE-----";

/** The signature covers no header, so one that could hold a message to the reader is not allowed. */
const HEAD = new RegExp(`^${BEGIN_CLEARTEXT}[ \\t\\r]*\\n(?:Hash: [\\w, -]+\\r*\\n)*[ \\t\\r]*\\n`);

/** Whether nothing follows the first `end` in the text. */
export const endsAtFirst = (text: string, end: string): boolean =>
  text.endsWith(end) && text.indexOf(end) === text.length - end.length;

export interface Cleartext {
  /** As GnuPG gives it: with the sender's line ends, and without the spaces before them, which no signature covers. */
  content: Buffer;
  /** What the signature is over: lines that end in CRLF, but for the last. */
  signed: Buffer;
  armoredSignature: string;
}

/** Gives nothing unless the text is one clear-signed message and nothing else. It has no space around it. */
export function readCleartext(text: string): Cleartext | undefined {
  const head = HEAD.exec(text)?.[0];
  if (head === undefined) return undefined;
  const signatureAt = text.indexOf(`\n${BEGIN_SIGNATURE}`, head.length - 1) + 1;
  const armoredSignature = text.slice(signatureAt);
  if (signatureAt === 0 || !endsAtFirst(armoredSignature, END_SIGNATURE)) return undefined;
  const lines = text
    .slice(head.length, signatureAt)
    .replace(/(?<=^|\n)- /g, "")
    .replace(/(?<![ \t\r])[ \t\r]+\n/g, (end) => (end.endsWith("\r\n") ? "\r\n" : "\n"));
  const signed = lines.replace(/\r?\n/g, "\r\n").slice(0, -2);
  return { content: Buffer.from(lines, "latin1"), signed: Buffer.from(signed, "latin1"), armoredSignature };
}
