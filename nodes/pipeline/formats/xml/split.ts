import { SettingError } from "../../../settings/fields.js";
import { failure } from "../../faults.js";
import { serialise, typeOf, type Libxml2, type XmlDocument, type XmlElement } from "./parse.js";
import { escapeAttribute } from "./write.js";
import { XPath, type Namespaces } from "./xpath.js";

/** libxml2 keeps an element's line in 16 bits. */
const LAST_KNOWN_LINE = 0xffff;

/** The path to the elements that hold the documents: all but the last step, or else the root. */
function containerOf(source: string): string {
  // Literals and predicates are blanked out, since a slash in them does not start a step.
  let masked = source.replace(/"[^"]*"|'[^']*'/g, (literal) => "_".repeat(literal.length));
  for (let before = ""; before !== masked;) {
    before = masked;
    masked = masked.replace(/\[[^[\]]*\]/g, (predicate) => "_".repeat(predicate.length));
  }
  const end = /[|(]/.test(masked) ? -1 : masked.search(/\/+[^/]*$/);
  return end > 0 ? source.slice(0, end) : "/*";
}

/** The element as a document of its own, declaring all that it inherits: a prefix may be used in a value. */
function standalone(element: XmlElement): string {
  const text = serialise(element);
  const own = element.nsDeclarations;
  let inherited = "";
  for (const [prefix, uri] of Object.entries(element.namespaces)) {
    if (uri && !Object.hasOwn(own, prefix)) inherited += ` xmlns${prefix && ":"}${prefix}="${escapeAttribute(uri)}"`;
  }
  const nameEnds = text.search(/[\s/>]/);
  return text.slice(0, nameEnds) + inherited + text.slice(nameEnds);
}

const refusal = (envelope: XmlDocument, problem: string): Error =>
  failure("malformed", `The split setting ${problem}.`, undefined, typeOf(envelope.root));

export interface XmlPart {
  element: XmlElement;
  text: string;
  place: string;
}

/** Each part repeats the declarations that it inherits, so `maxCharacters` limits their characters together. */
export function* partsOf(elements: XmlElement[], maxCharacters: number): Generator<XmlPart> {
  let characters = 0;
  for (const [index, element] of elements.entries()) {
    const line = element.line & LAST_KNOWN_LINE;
    const place = `Document ${index + 1}${line < LAST_KNOWN_LINE ? ` (from line ${line})` : ""}`;
    const text = standalone(element);
    characters += text.length;
    if (characters > maxCharacters) {
      const limit = Math.floor(maxCharacters / 2 ** 30);
      throw refusal(element.doc, `gives more than ${limit} GiB of documents from this interchange`);
    }
    yield { element, text, place };
  }
}

export class XmlSplitter {
  private readonly documents: XPath;
  private readonly containers: XPath;

  constructor(
    private readonly lib: Libxml2,
    source: string,
    namespaces: Namespaces,
  ) {
    this.documents = new XPath(lib, { setting: "split", source }, namespaces);
    if (!this.documents.selectsNodes) throw new SettingError("split", "must select elements, not compute a value");
    this.containers = new XPath(lib, { setting: "split", source: containerOf(source) }, namespaces);
  }

  /** The elements that are the envelope's documents. @throws FaultError if the path seems to be wrong */
  select(envelope: XmlDocument): XmlElement[] {
    const nodes = this.documents.nodesIn(envelope);
    if (nodes.length === 0 && !this.isEmpty(envelope)) {
      throw refusal(envelope, "selects nothing in this document: check its path and namespaces");
    }
    if (nodes.every((node) => node instanceof this.lib.XmlElement)) return nodes;
    throw refusal(envelope, "selects something other than elements");
  }

  /** An envelope with nothing where its documents belong is an empty batch, and not a sign of a wrong path. */
  private isEmpty(envelope: XmlDocument): boolean {
    const containers = this.containers.nodesIn(envelope);
    if (containers.length === 0) return false;
    return containers.every((container) => !container.eval("boolean(* | text()[normalize-space()])"));
  }

  close(): void {
    this.documents.close();
    this.containers.close();
  }
}
