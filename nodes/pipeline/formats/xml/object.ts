// XML as an object, read by fast-xml-parser. That library is lenient, so it is never given what a sender wrote. It reads
// libxml2's own serialisation, which is well formed, has no DOCTYPE, and has its entities and attributes resolved.
import { randomUUID } from "node:crypto";
import { XMLParser, type MatcherView, type X2jOptions } from "fast-xml-parser";
import { COST, Footprint } from "../../../model/heap.js";
import { setOwn } from "../../set-own.js";
import { decode } from "../../text.js";
import { serialiseToBytes, type XmlElement } from "./parse.js";

type Members = Record<string, unknown>;

/** These are all the escapes that libxml2 writes in UTF-8. */
const ESCAPES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', "#9": "\t", "#10": "\n", "#13": "\r" };
const unescaped = (text: string): string => text.replace(/&([#\w]+);/g, (escape, name) => ESCAPES[name] ?? escape);

const OPTIONS: X2jOptions = {
  ignoreAttributes: false,
  attributeNamePrefix: "@",
  parseTagValue: false,
  trimValues: false,
  // The library's own decoder either leaves character references alone, or loads the entities of HTML for each document.
  entityDecoder: { decode: unescaped, reset() {}, setXmlVersion() {}, addInputEntities() {}, setExternalEntities() {} },
  jPath: false,
  // libxml2 has limited the depth already.
  maxNestedTags: Infinity,
  // The library refuses or renames names such as `constructor`, unless they have a prefix. An empty one will do.
  transformTagName: (name) => (name.includes(":") ? name : `:${name}`),
};

/** XML allows these two characters in a name, where the library takes them for spaces. */
const SPACE_LIKE = /[\u1680\uFEFF]/g;
const LONG_TEXT = "descendant-or-self::*/text()[string-length() > 128]";
/** Up to this length, a search for long text costs more than it saves. */
const SMALL_DOCUMENT = 4096;

/** No sender can know this, so no document holds it. */
const MARK = randomUUID();
const PLACEHOLDER = new RegExp(`${MARK}(\\d+)_`, "g");

/**
 * The element as text for the library, with placeholders for what it would misread or be slow at. `restore` puts that
 * back into a name or a value.
 */
function prepare(root: XmlElement, source: string): { xml: string; restore(text: string): string } {
  const originals: string[] = [];
  const placeholderFor = (original: string): string => `${MARK}${originals.push(original) - 1}_`;
  // The library collects text a character at a time, at 32 bytes each, so an attachment would fill the heap.
  const longTexts = source.length > SMALL_DOCUMENT ? root.find(LONG_TEXT) : [];
  for (const node of longTexts as { content: string }[]) node.content = placeholderFor(node.content);
  // It looks for closing quotes in a processing instruction, where there need be none.
  const instructions = source.includes("<?", 1) ? root.find("descendant::processing-instruction()") : [];
  for (const node of instructions) node.remove();
  return {
    xml: decode(serialiseToBytes(root), "utf-8", "").replace(SPACE_LIKE, placeholderFor),
    restore: (text) =>
      originals.length > 0 ? text.replace(PLACEHOLDER, (_all, index) => originals[index] ?? "") : text,
  };
}

const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

/** An element whose end has not been read yet. It has `members` once it has an attribute or a child. */
interface OpenElement {
  name: string;
  members?: Members;
  text: string;
  hasChildren: boolean;
}

/** Builds the object as the parser goes. The library's own result would take ten times the memory on its way. */
class ObjectBuilder {
  private readonly document: Members = {};
  private readonly open: OpenElement[] = [];
  private readonly footprint = new Footprint("malformed", "The XML, as an object,");

  constructor(
    private readonly arrays: ReadonlySet<string>,
    private readonly restore: (text: string) => string,
  ) {}

  startElement(depth: number, name: string, attributes: Record<string, string>): void {
    this.endBelow(depth - 1);
    const element: OpenElement = { name: this.restore(localName(name)), text: "", hasChildren: false };
    // Of attributes that share a local name, the one with no prefix comes first and keeps the short key.
    const sorted = Object.entries(attributes).sort(([a], [b]) => Number(a.includes(":")) - Number(b.includes(":")));
    for (const [key, given] of sorted) {
      if (key === "@xmlns" || key.startsWith("@xmlns:")) continue;
      const members = (element.members ??= {});
      const [full, value] = [this.restore(key), this.restore(given)];
      const short = `@${localName(full.slice(1))}`;
      this.count(value);
      members[short in members ? full : short] = value;
    }
    this.open.push(element);
  }

  addText(depth: number, text: string): void {
    this.endBelow(depth);
    const element = this.open.at(-1);
    if (element) element.text += this.restore(text);
  }

  finish(): Members {
    this.endBelow(0);
    return this.document;
  }

  /** The parser reports no end tags, so an element has ended when something comes that is not inside it. */
  private endBelow(depth: number): void {
    while (this.open.length > depth) this.end(this.open.pop() as OpenElement);
  }

  private end({ name, members, text, hasChildren }: OpenElement): void {
    const significant = hasChildren ? text.trim() : text;
    this.count(significant);
    if (members) this.footprint.add(COST.object);
    if (members && significant) members["#text"] = text;
    const value = members ?? text;
    const parent = this.open.at(-1);
    if (!parent) return setOwn(this.document, name, value);
    parent.hasChildren = true;
    const siblings = (parent.members ??= {});
    const earlier = Object.hasOwn(siblings, name) ? siblings[name] : undefined;
    if (Array.isArray(earlier)) earlier.push(value);
    else if (earlier !== undefined) setOwn(siblings, name, [earlier, value]);
    else setOwn(siblings, name, this.arrays.has(name) ? [value] : value);
  }

  private count(text: string): void {
    this.footprint.add(2 * COST.slot + (text.length > 1 ? COST.text + text.length : 0));
  }
}

/**
 * Gives the function that turns a document into an object of strings: `@name` for an attribute, `#text` for text beside
 * attributes or children. Prefixes are left out, so that a sender's choice of them makes no difference. The elements
 * that `arrays` names are lists even where there is one of them.
 *
 * `source` is the text that `root` was parsed from. The tree is changed on the way, and is of no use afterwards.
 */
export function objectReader(arrays: ReadonlySet<string>): (root: XmlElement, source: string) => Members {
  let builder: ObjectBuilder | undefined;
  const depthOf = (path: string | MatcherView): number => (path as MatcherView).getDepth();
  const parser = new XMLParser({
    ...OPTIONS,
    // These answers tell the library to keep nothing itself.
    updateTag: (name, path, attributes) => (builder?.startElement(depthOf(path), name, attributes), false),
    tagValueProcessor: (_name, text, path) => (builder?.addText(depthOf(path), text), ""),
  });
  return (root, source) => {
    const { xml, restore } = prepare(root, source);
    builder = new ObjectBuilder(arrays, restore);
    try {
      parser.parse(xml);
      return builder.finish();
    } finally {
      builder = undefined;
    }
  };
}
