import { COST, Footprint } from "../../../model/heap.js";
import { setOwn } from "../../set-own.js";
import type { Libxml2, XmlElement, XmlNode } from "./parse.js";

/**
 * The document as an object of strings: `@name` for an attribute, `#text` for text beside attributes or children.
 * Prefixes are left out, so that a sender's choice of them makes no difference.
 */
export function objectOf(lib: Libxml2, root: XmlElement, arrays: ReadonlySet<string>): Record<string, unknown> {
  // The library gives a processing instruction no `next`.
  const after = (node: XmlNode) =>
    node instanceof lib.XmlTreeNode ? node.next : node.get("following-sibling::node()[1]");

  const footprint = new Footprint("malformed", "The XML, as an object,");
  const count = (text: string): void => footprint.add(2 * COST.slot + (text.length > 1 ? COST.text + text.length : 0));

  function valueOf(element: XmlElement): unknown {
    let object: Record<string, unknown> | undefined;
    // Of attributes that share a name, the one with no prefix comes first and keeps the short key.
    for (const { name, prefix, value } of element.attrs.sort((a, b) => Number(!!a.prefix) - Number(!!b.prefix))) {
      object ??= {};
      count(value);
      object[`@${name}` in object ? `@${prefix}:${name}` : `@${name}`] = value;
    }
    let text = "";
    let hasChildren = false;
    for (let child: XmlNode | null = element.firstChild; child; child = after(child)) {
      if (child instanceof lib.XmlElement) {
        hasChildren = true;
        add((object ??= {}), child.name, valueOf(child));
      } else if (child instanceof lib.XmlText || child instanceof lib.XmlCData) {
        text += child.content;
      }
    }
    count(object && hasChildren ? text.trim() : text);
    if (!object) return text;
    footprint.add(COST.object);
    if (hasChildren ? text.trim() : text) object["#text"] = text;
    return object;
  }

  function add(object: Record<string, unknown>, name: string, value: unknown): void {
    const earlier = Object.hasOwn(object, name) ? object[name] : undefined;
    if (Array.isArray(earlier)) earlier.push(value);
    else if (earlier !== undefined) setOwn(object, name, [earlier, value]);
    else setOwn(object, name, arrays.has(name) ? [value] : value);
  }

  return { [root.name]: valueOf(root) };
}
