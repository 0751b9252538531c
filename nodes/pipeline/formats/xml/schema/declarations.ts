// Which elements a schema declares inside which. libxml2 only validates, and does not show this.
import { parseXml, type Libxml2, type XmlDocument, type XmlElement } from "../parse.js";
import { attributeOf, elementsAt, reachedFrom, type SchemaDocument } from "./files.js";

/** One step of a path through elements. A missing `name` or `namespace` stands for any. */
export interface ElementStep {
  isDescendant: boolean;
  name?: string;
  namespace?: string;
}

export const fitsStep = (step: ElementStep, name: string, namespace: string): boolean =>
  (step.name ?? name) === name && (step.namespace ?? namespace) === namespace;

/** An element of a schema file, with the target namespace that this file has. */
interface Component {
  element: XmlElement;
  schema: SchemaDocument;
  target: string;
}

export interface Declaration extends Component {
  name: string;
  namespace: string;
  /** It is declared inside a type, so libxml2 does not take it for a document's root. */
  isLocal: boolean;
}

/** It stands for `xs:any`, and for the content of an element that has no type. */
export const ANYTHING = "anything";
type Content = Declaration | typeof ANYTHING;

function keyFor(kind: string, { element, schema, target }: Component, attribute: string): string {
  const [name, prefix = ""] = attributeOf(element, attribute).split(":").toReversed();
  // In a schema with no namespace of its own, a name with none takes that of the schema that includes it.
  return `${kind} ${element.namespaceForPrefix(prefix) || (schema.namespace ? "" : target)}#${name}`;
}

export class Declarations {
  readonly roots: Declaration[] = [];
  private readonly documents: XmlDocument[] = [];
  /** By kind and name. A name has several where a schema redefines it. */
  private readonly globals = new Map<string, Component[]>();
  /** The global elements and types that may stand in for one, by its kind and name. */
  private readonly substitutes = new Map<string, Component[]>();
  private readonly contents = new Map<Component, Content[]>();

  constructor(
    private readonly lib: Libxml2,
    main: SchemaDocument,
  ) {
    const note = (map: Map<string, Component[]>, key: string, component: Component) =>
      map.set(key, [...(map.get(key) ?? []), component]);
    for (const [schema, target] of reachedFrom(main)) {
      const document = parseXml(lib, schema.text);
      this.documents.push(document);
      for (const element of elementsAt(lib, document.root, "(. | xs:redefine)/*[@name]")) {
        const global = {
          element,
          schema,
          target,
          name: attributeOf(element, "name"),
          namespace: target,
          isLocal: false,
        };
        note(this.globals, `${element.name} ${target}#${global.name}`, global);
        if (element.name === "element") this.roots.push(global);
        if (element.attr("substitutionGroup"))
          note(this.substitutes, keyFor("element", global, "substitutionGroup"), global);
        for (const extension of elementsAt(lib, element, "xs:complexContent/xs:extension")) {
          note(this.substitutes, keyFor("complexType", { ...global, element: extension }, "base"), global);
        }
      }
    }
  }

  /** A global element or type, and all that a document may use in its place. */
  private withSubstitutes(key: string): Component[] {
    const found = new Set(this.globals.get(key));
    for (const { element, target } of found) {
      const others = this.substitutes.get(`${element.name} ${target}#${attributeOf(element, "name")}`) ?? [];
      for (const other of others) found.add(other);
    }
    return [...found];
  }

  /** What a part of a type allows: the elements that it declares or refers to, but not those inside them. */
  private allowedBy(part: Component): Content[] {
    const { element, target } = part;
    const inside = (kind: string, attribute: string) =>
      (this.globals.get(keyFor(kind, part, attribute)) ?? []).flatMap((global) => this.contentOf(global));
    if (element.name === "any") return [ANYTHING];
    if (element.name === "group" && element.attr("ref")) return inside("group", "ref");
    if (element.name === "extension") return [...inside("complexType", "base"), ...this.allowedWithin(part)];
    if (element.name !== "element") return this.allowedWithin(part);
    if (element.attr("ref")) {
      const allowed = this.withSubstitutes(keyFor("element", part, "ref"));
      return this.roots.filter((root) => allowed.includes(root));
    }
    const form = attributeOf(element, "form") || attributeOf(element.doc.root, "elementFormDefault");
    return [
      { ...part, name: attributeOf(element, "name"), namespace: form === "qualified" ? target : "", isLocal: true },
    ];
  }

  private allowedWithin({ element, schema, target }: Component): Content[] {
    const parts = elementsAt(this.lib, element, "xs:*[not(self::xs:annotation)]");
    return parts.flatMap((part) => this.allowedBy({ element: part, schema, target }));
  }

  /** The children of an element, or the content of a global type or group. */
  private contentOf(component: Component): Content[] {
    const known = this.contents.get(component);
    if (known) return known;
    // A redefined type or group refers to itself.
    this.contents.set(component, []);
    const { element } = component;
    const types = element.attr("type") ? this.withSubstitutes(keyFor("complexType", component, "type")) : [];
    const isUntyped =
      element.name === "element" &&
      /(^|:)anyType$|^$/.test(attributeOf(element, "type")) &&
      elementsAt(this.lib, element, "xs:complexType | xs:simpleType").length === 0;
    const content = [...types.flatMap((type) => this.contentOf(type)), ...this.allowedWithin(component)];
    if (isUntyped) content.push(ANYTHING);
    this.contents.set(component, content);
    return content;
  }

  /** What these steps lead to in a document whose root is one of `roots`. */
  follow(steps: ElementStep[], roots = this.roots): Content[] {
    const childrenOf = (parent: Content): Content[] => (parent === ANYTHING ? [parent] : this.contentOf(parent));
    let found: Content[] | undefined;
    for (const step of steps) {
      const reached: Set<Content> = new Set(found?.flatMap(childrenOf) ?? roots);
      if (step.isDescendant) for (const one of reached) for (const child of childrenOf(one)) reached.add(child);
      found = [...reached].filter((one) => one === ANYTHING || fitsStep(step, one.name, one.namespace));
    }
    return found ?? [];
  }

  close(): void {
    for (const document of this.documents) document.dispose();
  }
}
