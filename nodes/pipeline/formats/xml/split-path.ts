// What the XPath of a split says about where the documents belong, which matters most when it selects none.
import type { Libxml2, XmlDocument } from "./parse.js";
import type { ElementStep } from "./schema/declarations.js";
import { literalOf, parseXPath, withoutBrackets, type Step, type Term } from "./xpath-syntax.js";
import { XPath, type Namespaces } from "./xpath.js";

/** BizTalk writes each step as `*[local-name()='Order' and namespace-uri()='urn:shop']`. */
const NAME_AS_PREDICATE =
  /^local-name\(\.?\)\s*=\s*["']([^"']*)["'](?:\s*and\s+namespace-uri\(\.?\)\s*=\s*["']([^"']*)["'])?$/;
const ANY_CHILD: ElementStep = { isDescendant: false };
const LOWER_CASE_NAME = "translate(local-name(), 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')";

function elementStepOf({ axis, test, predicates: [first] }: Step, source: string, namespaces: Namespaces): ElementStep {
  const isDescendant = axis !== "child";
  if (test.includes("(")) return { isDescendant };
  const [name, prefix] = test.split(":").toReversed();
  if (name !== "*") return { isDescendant, name, namespace: prefix ? namespaces[prefix] : "" };
  const [, named, uri] = (first && NAME_AS_PREDICATE.exec(source.slice(first.start, first.end))) ?? [];
  return { isDescendant, name: named, namespace: uri ?? (prefix && namespaces[prefix]) };
}

/** The paths of a union. What follows a path in brackets, as in `(a/b)[1]`, only filters it. */
function branchesOf(outer: Term): Term[] {
  const term = withoutBrackets(outer);
  const onlyFilters = term.operands.length > 0 && term.steps.length === 1;
  return term.name === "|" || onlyFilters ? term.operands.flatMap(branchesOf) : [term];
}

/** What an envelope has where a path's documents belong. */
export type Finding =
  | "no container"
  /** The container holds nothing at all. */
  | "nothing"
  /** It holds other things, such as a header or a balance. */
  | "others"
  /** It holds such documents, which the path's condition leaves out. */
  | "filtered"
  /** It holds elements with the documents' name further down. */
  | "deeper"
  /** It holds elements whose name differs only in its namespace or its case. */
  | "misnamed";

/** One path of a split. Its container is what it selects without its last step, or else the root. */
export class SplitPath {
  /** The ways in which it may lead down from a document. A relative path starts at the root element, or names it. */
  readonly routes: ElementStep[][];
  private readonly last?: ElementStep;
  private readonly containers: XPath;
  /** It names the root element, so the only container is the document, and another root is another kind of message. */
  private readonly namesRoot: boolean;

  constructor(lib: Libxml2, source: string, term: Term, namespaces: Namespaces) {
    const steps = term.steps
      .filter(({ axis }) => axis !== "self")
      .map((step) => elementStepOf(step, source, namespaces));
    const goesDown =
      term.operands.length === 0 && term.steps.every(({ axis }) => /^(child|self|descendant)/.test(axis));
    this.last = steps.at(-1);
    if (!goesDown) this.routes = [[{ ...this.last, isDescendant: true }]];
    else this.routes = source[term.start] === "/" ? [steps] : [[ANY_CHILD, ...steps], steps];
    const container = source.slice(term.start, term.steps.at(-1)?.start ?? term.start);
    this.namesRoot = container === "" && source[term.start] === "/" && this.last?.isDescendant === false;
    this.containers = new XPath(
      lib,
      { setting: "split", source: container || (this.namesRoot ? "/" : "/*") },
      namespaces,
    );
  }

  static allIn(lib: Libxml2, source: string, namespaces: Namespaces): SplitPath[] {
    return branchesOf(parseXPath(source)).map((term) => new SplitPath(lib, source, term, namespaces));
  }

  /** For an envelope in which the path selects nothing. */
  findingIn(envelope: XmlDocument): Finding {
    const containers = this.containers.nodesIn(envelope);
    const has = (path: string): boolean => containers.some((container) => container.eval(`boolean(${path})`));
    if (containers.length === 0) return "no container";
    if (!has("* | text()[normalize-space()]")) return "nothing";
    const { name, namespace, isDescendant } = this.last ?? ANY_CHILD;
    const axis = isDescendant ? "descendant" : "child";
    const inNamespace = namespace === undefined ? "" : `[namespace-uri() = ${literalOf(namespace)}]`;
    if (has(`${axis}::*${name === undefined ? "" : `[local-name() = '${name}']`}${inNamespace}`)) return "filtered";
    if (this.namesRoot) return "no container";
    if (name === undefined) return has("*") ? "misnamed" : "others";
    const namesakes = `*[${LOWER_CASE_NAME} = '${name.replace(/[A-Z]/g, (letter) => letter.toLowerCase())}']`;
    if (has(`${axis}::${namesakes}`)) return "misnamed";
    return has(`descendant::${namesakes}`) ? "deeper" : "others";
  }

  close(): void {
    this.containers.close();
  }
}
