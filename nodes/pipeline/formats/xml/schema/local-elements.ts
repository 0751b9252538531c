// A split may select elements that a schema declares only inside a type, as ISO 20022 does with a statement's entries.
// libxml2 validates only from a global element. So the schema gets one for each, which holds a copy of the declaration,
// and a part is validated inside that wrapper.
import { randomUUID } from "node:crypto";
import { serialise, withXml, type Libxml2, type XmlElement } from "../parse.js";
import { standalone } from "../standalone.js";
import { escapeAttribute } from "../write.js";
import type { Declaration } from "./declarations.js";
import { attributeOf, changeAttribute, elementsAt, XS } from "./files.js";

export class LocalElement {
  /** No sender can know this name, so no document has it as its root. */
  private readonly wrapper = `_${randomUUID()}`;

  constructor(
    private readonly lib: Libxml2,
    readonly declaration: Declaration,
  ) {}

  declares({ name, namespaceUri }: XmlElement): boolean {
    return name === this.declaration.name && namespaceUri === this.declaration.namespace;
  }

  /** The wrapper's declaration, for the file that has the element's own. */
  get addition(): string {
    const { lib, wrapper } = this;
    const copy = withXml(lib, standalone(this.declaration.element), ({ root }) => {
      for (const limit of root.find("@minOccurs | @maxOccurs | descendant-or-self::xs:*/@id", XS)) limit.remove();
      // The names of keys are global, and a key that lies outside the part cannot be checked with it.
      const keys = elementsAt(lib, root, ".//xs:*[xs:selector]");
      const names = new Set(keys.map((key) => attributeOf(key, "name")));
      for (const key of keys) {
        const refer = attributeOf(key, "refer");
        changeAttribute(key, "name", (name) => name + wrapper);
        if (names.has(refer.replace(/^.*:/, ""))) changeAttribute(key, "refer", () => refer + wrapper);
        else if (refer) key.remove();
      }
      return serialise(root);
    });
    const type = `<w:complexType><w:sequence>${copy}</w:sequence></w:complexType>`;
    return `<w:element xmlns:w="${XS.xs}" name="${wrapper}">${type}</w:element>`;
  }

  wrap(part: XmlElement): string {
    const { target } = this.declaration;
    const name = target ? `w:${this.wrapper}` : this.wrapper;
    // The line breaks keep the part on the lines that it has in its own text.
    const content = "\n".repeat(part.line - 1) + serialise(part);
    return `<${name}${target && ` xmlns:w="${escapeAttribute(target)}"`}>${content}</${name}>`;
  }
}
