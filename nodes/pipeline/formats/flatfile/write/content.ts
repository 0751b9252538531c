// The XML that is being written: what each element still holds, and the failures that name its path.
import type { Reason } from "../../../../model/failure.js";
import { failure } from "../../../faults.js";
import { XSI, type Libxml2, type XmlElement } from "../../xml/parse.js";
import type { Field, FlatRecord, Named } from "../layout.js";
import { isGroup, type Rule } from "../rules.js";

/** Where an element or an attribute is. */
export interface Path {
  parent?: Path;
  name: string;
  /** Which of the elements of its name it is, if there may be several. */
  number?: number;
}

const spelled = ({ parent, name, number }: Path): string =>
  `${parent ? spelled(parent) : ""}/${name}${number ? `[${number}]` : ""}`;

export const misfit = (reason: Reason, path: Path, problem: string, detail?: string): Error =>
  failure(reason, `The XML does not fit the flat-file schema: ${spelled(path)} ${problem}.`, detail);

export const mustBeIn = ({ namespace }: Named): string =>
  `must be in ${namespace ? `the namespace ${namespace}` : "no namespace"}`;

const elementsOf = ({ particle, children }: Rule): (Field | FlatRecord)[] =>
  isGroup(particle) ? children.flatMap(elementsOf) : [particle];

export function mayBeLeftOut({ particle, children }: Rule): boolean {
  if (particle.min === 0 || !isGroup(particle)) return particle.min === 0;
  return particle.kind === "choice" ? children.some(mayBeLeftOut) : children.every(mayBeLeftOut);
}

/** What an element holds that has not been written yet. With no element, it holds nothing. */
export class Content {
  /** By `namespace#name`. Those of XML Schema itself are left out. */
  readonly attributes = new Map<string, string>();
  readonly isNil: boolean = false;
  private next?: { element: XmlElement; name: string; namespace: string };

  /** `rule` is that of the element, a record or a field. */
  constructor(
    private readonly lib: Libxml2,
    private readonly reason: Reason,
    private readonly rule: Rule,
    element: XmlElement | undefined,
    readonly path: Path,
  ) {
    for (const { name, namespaceUri: namespace, value } of element?.attrs ?? []) {
      if (namespace !== XSI) this.attributes.set(namespace ? `${namespace}#${name}` : name, value);
      else if (name === "nil") this.isNil = /^\s*(true|1)\s*$/.test(value);
    }
    this.advance(element?.firstChild);
  }

  get isEmpty(): boolean {
    return !this.next && this.attributes.size === 0;
  }

  private advance(from: XmlElement["firstChild"] | undefined): void {
    const { XmlElement, XmlText, XmlCData } = this.lib;
    const isRecord = this.rule.particle.kind === "record";
    this.next = undefined;
    for (let node = from; node && !this.next; node = node.next) {
      if (node instanceof XmlElement) this.next = { element: node, name: node.name, namespace: node.namespaceUri };
      else if (isRecord && (node instanceof XmlText || node instanceof XmlCData) && node.content.trim() !== "") {
        throw misfit(this.reason, this.path, "is a record, and holds text of its own", node.content);
      }
    }
  }

  /** Whether the next element is one that `rule` can start with. */
  startsWith({ particle, children }: Rule): boolean {
    if (!isGroup(particle)) return particle.name === this.next?.name && particle.namespace === this.next.namespace;
    for (const child of children) {
      if (this.startsWith(child)) return true;
      if (particle.kind === "sequence" && !mayBeLeftOut(child)) break;
    }
    return false;
  }

  take(): XmlElement | undefined {
    const element = this.next?.element;
    this.advance(element?.next);
    return element;
  }

  /** The failure for a next element that no rule takes. `otherwise` is its problem if the record has such a child. */
  unexpected(otherwise: string): Error | undefined {
    if (!this.next) return undefined;
    const { name, namespace } = this.next;
    const known = this.rule.children.flatMap(elementsOf).find((element) => element.name === name);
    const problem = known ? (known.namespace === namespace ? otherwise : mustBeIn(known)) : "is not in the schema";
    return misfit(this.reason, { parent: this.path, name }, problem);
  }

  /** @throws FaultError if anything is left, since it would be lost */
  checkNothingLeft(): void {
    const error = this.unexpected("comes more often than the schema allows, or too late");
    if (error) throw error;
    const [name] = this.attributes.keys();
    if (name) throw misfit(this.reason, this.path, `has the attribute ${name}, which the schema does not`);
  }
}
