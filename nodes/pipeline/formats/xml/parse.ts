import type * as Libxml from "libxml2-wasm" with { "resolution-mode": "import" };
import { MACHINE_BYTES } from "../../../model/heap.js";
import { DECLARED_ENCODING, declaredEncodingOf, type Labels } from "../../../model/labels.js";
import { failure, malformed, MAX_DEPTH, tooDeep } from "../../faults.js";
import { decode, occurrences, type Raw } from "../../text.js";

export type Libxml2 = typeof Libxml;
export type XmlDocument = Libxml.XmlDocument;
export type XmlElement = Libxml.XmlElement;
export type XmlNode = Libxml.XmlNode;

export const XSI = "http://www.w3.org/2001/XMLSchema-instance";

export const loadLibxml = (): Promise<Libxml2> => import("libxml2-wasm");

/** Without XML_PARSE_HUGE a text node may hold 10 MB; with it, libxml2 allows deeper nesting than we do. */
const HUGE_FROM = 2_000_000;
/** An XPath that is true of a document that is nested too deeply. */
const IS_TOO_DEEP = `boolean(${"/*".repeat(MAX_DEPTH + 1)})`;

/** The labels of XML bytes. What they declare is found by appendix F of the XML specification. */
export function xmlLabels(bytes: Uint8Array, charset: string | undefined): Labels {
  if (bytes[0] === 0) return { declared: "utf-16be" };
  if (bytes[1] === 0) return { declared: "utf-16le" };
  // .NET declares UTF-16 in text that is then saved as UTF-8. Real UTF-16 could not have been read this far.
  const [declared, sent] = [declaredEncodingOf(bytes), charset].map((label) =>
    label && /^(utf-?16|unicode)/i.test(label) ? "utf-8" : label,
  );
  return { declared, charset: sent };
}

/** The document as text with XML's own line ends, and a declaration that agrees with UTF-8. */
export function xmlText(raw: Raw, charset?: string): string {
  const labels = typeof raw === "string" ? {} : xmlLabels(raw, charset);
  let text = decode(raw, labels, "Its XML declaration must name the encoding that it is saved in.").trimStart();
  if (text.includes("\r")) text = text.replace(/\r\n?/g, "\n");
  const declared = DECLARED_ENCODING.exec(text.slice(0, 200))?.[2];
  return declared === undefined || /^utf-8$/i.test(declared) ? text : text.replace(DECLARED_ENCODING, "$1UTF-8");
}

/** libxml2's messages quote the document, which a description must not, so each is put into words of our own. */
const CAUSES: [RegExp, string][] = [
  [/amplification|entity (reference )?loop|entity nesting/i, "its entities or default attributes expand too far"],
  [/Premature end|Couldn't find end|not finished|not terminated/i, "it is cut off, or a tag is not closed"],
  [/tag mismatch/i, "an end tag does not match its start tag"],
  [/Start tag expected|Document is empty/i, "it does not start with an element"],
  [/Extra content/i, "there is more after the root element"],
  [/Namespace prefix/i, "a namespace prefix is not declared"],
  [/Entity/i, "an & does not start a known entity"],
  [/invalid (xml)?Char|Char 0x/i, "it holds a character that XML forbids"],
];

function notWellFormed(details: Libxml.ErrorDetail[]): Error {
  const first = details.find(({ level }) => level > 1) ?? details[0];
  const said = first?.message ?? "";
  if (/Excessive depth/.test(said)) return tooDeep();
  const cause = CAUSES.find(([pattern]) => pattern.test(said))?.[1];
  return malformed(`The XML is not well formed at line ${first?.line ?? 1}${cause ? `: ${cause}` : ""}.`, said);
}

function parseBytes(lib: Libxml2, bytes: Buffer, option: Libxml.ParseOption, url?: string): XmlDocument {
  try {
    return lib.XmlDocument.fromBuffer(bytes, { encoding: "utf-8", option, url });
  } catch (error) {
    if (!(error instanceof lib.XmlParseError)) throw error;
    // .NET allows a namespace name with a space or an accent in it, and so does libxml2 if it is told to be quiet.
    const others = error.details.filter(({ message }) => !/^xmlns.* is not (a valid URI|absolute)/.test(message));
    const wasQuiet = error.details.length === 0;
    if (wasQuiet || others.length > 0) throw notWellFormed(others);
    return parseBytes(lib, bytes, option | lib.ParseOption.XML_PARSE_NOERROR, url);
  }
}

/** The bytes that libxml2 takes for an element, an attribute or the text between two tags, at least. */
const NODE_BYTES = 64;
/** The tree is outside the heap, in WebAssembly's memory. */
const MAX_TREE_BYTES = Math.min(2 ** 31, MACHINE_BYTES / 2);

function checkRoomForTree(text: string): void {
  if (text.length * NODE_BYTES <= MAX_TREE_BYTES) return;
  const nodes = occurrences(text, "<") - occurrences(text, "</") + 2 * occurrences(text, '="');
  if (nodes * NODE_BYTES + text.length <= MAX_TREE_BYTES) return;
  throw malformed("The XML has more elements than there is memory for. Send it in smaller parts.");
}

/** The caller disposes of the document. No file or address that it names is ever opened. */
export function parseXml(lib: Libxml2, text: string, url?: string): XmlDocument {
  if (text === "") throw malformed("The payload is empty, where XML was expected.");
  checkRoomForTree(text);
  const { XML_PARSE_NOENT, XML_PARSE_DTDATTR, XML_PARSE_NO_XXE, XML_PARSE_NONET, XML_PARSE_BIG_LINES } =
    lib.ParseOption;
  const forHuge = lib.ParseOption.XML_PARSE_HUGE | lib.ParseOption.XML_PARSE_COMPACT;
  const huge = text.length > HUGE_FROM;
  // DTDATTR applies the DOCTYPE's default attributes. It would load an external DTD too, which NO_XXE prevents.
  const forDoctype = XML_PARSE_NOENT | XML_PARSE_DTDATTR | XML_PARSE_NO_XXE | XML_PARSE_NONET;
  const option = forDoctype | XML_PARSE_BIG_LINES | (huge ? forHuge : 0);
  const document = parseBytes(lib, Buffer.from(text), option, url);
  // An entity that an unread DTD might declare is only a warning to libxml2, which drops it.
  const dropped = document.warnings.filter(({ message }) => /^Entity '.*' not defined/.test(message));
  if (dropped.length === 0 && !(huge && document.eval(IS_TOO_DEEP))) return document;
  document.dispose();
  throw dropped.length > 0 ? notWellFormed(dropped) : tooDeep();
}

/** A document's type, which is `namespace#name` of its root element. */
export function typeOf(element: XmlElement): string {
  const { namespaceUri, name } = element;
  return namespaceUri ? `${namespaceUri}#${name}` : name;
}

export function serialiseToBytes(node: XmlElement | XmlDocument): Buffer {
  const chunks: Buffer[] = [];
  const write = (bytes: Uint8Array): number => (chunks.push(Buffer.from(bytes)), bytes.length);
  node.save({ write, close: () => true }, { format: false, encoding: "utf-8" });
  return Buffer.concat(chunks);
}

export const serialise = (node: XmlElement | XmlDocument): string => serialiseToBytes(node).toString();

const ENTITY_OR_DEFAULT = /<!ENTITY|<!ATTLIST\s[^<>"']*["']/;

/**
 * The text to pass on. A document that declares entities or default attributes is given with them written out and
 * without its DOCTYPE, so that no later reader has to trust or to apply it. One that declares an external entity is
 * refused, as its text would be missing.
 */
export function selfContained(document: XmlDocument, text: string): string {
  if (!document.dtd || !ENTITY_OR_DEFAULT.test(text)) return text;
  if (/<!ENTITY\s+(%\s+)?\S+\s+(SYSTEM|PUBLIC)\s/.test(serialise(document))) {
    const description = "The XML declares an external entity, and those are never loaded.";
    throw failure("malformed", description, undefined, typeOf(document.root));
  }
  return serialise(document.root);
}

/** Parses `raw`, and disposes of the document once `use` has returned. */
export function withXml<T>(lib: Libxml2, raw: Raw, use: (document: XmlDocument, text: string) => T): T {
  const text = xmlText(raw);
  const document = parseXml(lib, text);
  try {
    return use(document, selfContained(document, text));
  } finally {
    document.dispose();
  }
}
