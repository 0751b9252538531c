import { serialise, type XmlElement } from "./parse.js";
import { escapeAttribute } from "./write.js";

/** The element as a document of its own, declaring all that it inherits: a prefix may be used in a value. */
export function standalone(element: XmlElement): string {
  const text = serialise(element);
  const own = element.nsDeclarations;
  let inherited = "";
  for (const [prefix, uri] of Object.entries(element.namespaces)) {
    if (uri && !Object.hasOwn(own, prefix)) inherited += ` xmlns${prefix && ":"}${prefix}="${escapeAttribute(uri)}"`;
  }
  const nameEnds = text.search(/[\s/>]/);
  return text.slice(0, nameEnds) + inherited + text.slice(nameEnds);
}
