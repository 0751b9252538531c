// Takes the content and the signatures out of a payload, in whichever form OpenPGP has put them there.
import { once } from "node:events";
import { createInflate, createInflateRaw, type Inflate } from "node:zlib";
import { FaultError, messageOf } from "../../model/failure.js";
import { MIB } from "../../model/message.js";
import { isBinaryOpenPgp } from "../../model/openpgp.js";
import { markedEncodingOf } from "../../model/labels.js";
import { failure } from "../faults.js";
import { bufferOf } from "../text.js";
import { BEGIN_CLEARTEXT, BEGIN_SIGNATURE, endsAtFirst, readCleartext, type Cleartext } from "./cleartext.js";
import { acceptEveryCipher, decrypt, isEncrypted } from "./decrypt.js";
import { isOverLimit, loadOpenPgp, type Library, type Message, type SignaturePacket } from "./library.js";

const BEGIN_MESSAGE = "-----BEGIN PGP MESSAGE";
const END_MESSAGE = "-----END PGP MESSAGE-----";

export interface UnwrapSpec {
  /** With a key, every message must be encrypted for it. */
  unlockedKey?: Uint8Array;
  /** The port looks for signatures. */
  signed: boolean;
  maxBytes: number;
}

export interface Unwrapped {
  /** It is absent if the payload is no OpenPGP message, and so is its own content. */
  content?: Uint8Array;
  /** What the signatures are over. */
  signed?: Uint8Array;
  signatures: SignaturePacket[];
  /** Where the message has its signature, which may be one that cannot be read and so is not among `signatures`. */
  form: "unsigned" | "signed" | "detached" | "amid-text";
}

const NOT_WHOLE = "The payload is not a whole OpenPGP message.";
const SEVERAL = "The payload holds more than one OpenPGP message, or other data after one. Send each by itself.";

/** The starts of a compressed packet that states no length, as GnuPG writes around a signed message. */
const UNBOUNDED: Record<string, (() => Inflate) | undefined> = { a301: createInflateRaw, a302: createInflate };

/** The library takes such a packet to last to the payload's end, and silently drops what follows the compressed data. */
async function goesOnAfterCompressed(bytes: Buffer): Promise<boolean> {
  const inflater = UNBOUNDED[bytes.toString("hex", 0, 2)]?.();
  if (!inflater) return false;
  const compressed = bytes.subarray(2);
  await once(inflater.end(compressed).resume(), "end");
  return compressed.toString("latin1", inflater.bytesWritten).trim() !== "";
}

/** One character for each byte, without what Windows tools put around a text. PowerShell saves armour as UTF-16. */
function textOf(bytes: Buffer): string {
  const marked = markedEncodingOf(bytes);
  const narrow = marked?.startsWith("utf-16") ? Buffer.from(new TextDecoder(marked).decode(bytes)) : bytes;
  const text = narrow.toString("latin1", marked === "utf-8" ? 3 : 0).trim();
  return text.endsWith("\x1A") ? text.slice(0, -1).trimEnd() : text;
}

async function contentOf(message: Message, { openpgp, config }: Library): Promise<Unwrapped> {
  const { data, signatures } = await openpgp.verify({ message, verificationKeys: [], format: "binary", config });
  const packets = await Promise.all(signatures.map(async ({ signature }) => [...(await signature).packets]));
  const isSigned = [...message.unwrapCompressed().packets].length > 1;
  return { content: data, signed: data, signatures: packets.flat(), form: isSigned ? "signed" : "unsigned" };
}

async function clearSigned({ content, signed, armoredSignature }: Cleartext, { openpgp, config }: Library) {
  const { packets } = await openpgp.readSignature({ armoredSignature, config }).catch(() => ({ packets: [] }));
  const signatures = [...packets].filter((packet) => packet instanceof openpgp.SignaturePacket);
  return { content, signed, signatures, form: "signed" } satisfies Unwrapped;
}

/** The function throws a FaultError for an OpenPGP message that cannot be read. */
export async function openUnwrapper({ unlockedKey, signed, maxBytes }: UnwrapSpec) {
  const library = await loadOpenPgp(maxBytes);
  const { openpgp, config } = library;
  const key =
    unlockedKey && acceptEveryCipher(await openpgp.readPrivateKey({ binaryKey: unlockedKey, config }), library);
  const tooLarge = `The unpacked message is larger than the limit of ${+(maxBytes / MIB).toFixed(3)} MiB.`;

  function read(bytes: Buffer, text: string | undefined): Promise<Message> {
    if (text === undefined) return openpgp.readMessage({ binaryMessage: bytes, config });
    // Of several armoured messages, the library would read the first and silently drop the rest.
    if (text.indexOf(BEGIN_MESSAGE) !== text.lastIndexOf(BEGIN_MESSAGE)) throw failure("decrypt", SEVERAL);
    return openpgp.readMessage({ armoredMessage: text, config });
  }

  async function unwrapEncrypted(bytes: Buffer): Promise<Unwrapped> {
    const text = isBinaryOpenPgp(bytes) ? undefined : textOf(bytes);
    const message = text?.startsWith(BEGIN_CLEARTEXT) ? undefined : await read(bytes, text);
    if (!message || !isEncrypted(message, library)) {
      const isSigned = !message || (await contentOf(message, library)).form === "signed";
      const found = isSigned ? "only signed, and not encrypted" : "not encrypted";
      throw failure("decrypt", `The message is ${found}. A port with a decryptionKey takes only encrypted messages.`);
    }
    const outer = await decrypt(message, key, library, (decrypted) => contentOf(decrypted, library));
    if (!signed || outer.form === "signed" || !outer.content) return outer;
    // Some senders sign a file, and encrypt the signed file in a second step.
    return { content: outer.content, ...(await unwrapSigned(bufferOf(outer.content))) };
  }

  async function unwrapSigned(bytes: Buffer): Promise<Unwrapped> {
    const text = isBinaryOpenPgp(bytes) ? undefined : textOf(bytes);
    if (text !== undefined && !(text.startsWith(BEGIN_MESSAGE) && endsAtFirst(text, END_MESSAGE))) {
      const cleartext = readCleartext(text);
      if (cleartext) return clearSigned(cleartext, library);
      if (text.startsWith(BEGIN_SIGNATURE)) return { signatures: [], form: "detached" };
      const hasBlock = text.includes(BEGIN_CLEARTEXT) || text.includes(BEGIN_MESSAGE);
      return { signatures: [], form: hasBlock ? "amid-text" : "unsigned" };
    }
    const message = await read(bytes, text);
    if ([...message.packets].every((packet) => packet instanceof openpgp.SignaturePacket)) {
      return { signatures: [], form: "detached" };
    }
    if (isEncrypted(message, library)) return decrypt(message, key, library, (inner) => contentOf(inner, library));
    const unwrapped = await contentOf(message, library);
    if (await goesOnAfterCompressed(bytes)) throw failure("decrypt", SEVERAL);
    return unwrapped;
  }

  return async (bytes: Buffer): Promise<Unwrapped> => {
    const unwrapped = await (key ? unwrapEncrypted(bytes) : unwrapSigned(bytes)).catch((error: unknown) => {
      if (error instanceof FaultError) throw error;
      throw failure("decrypt", isOverLimit(error) ? tooLarge : NOT_WHOLE, messageOf(error));
    });
    if ((unwrapped.content?.length ?? 0) > maxBytes) throw failure("decrypt", tooLarge);
    return unwrapped;
  };
}
