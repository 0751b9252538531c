// XPath promotions on the envelope of a split. An envelope may hold its documents in several groups, as a bank's file
// has entries in one statement for each account. A path then gives each document the first match outside other groups.
import type { Libxml2, XmlDocument, XmlElement, XmlNode } from "./parse.js";
import { literalOf, parseXPath, replaceTerms, type Term } from "./xpath-syntax.js";
import { valueOfNode, XPath, type Expression, type Namespaces } from "./xpath.js";

/** The library makes a new object for a node each time, so only its address in libxml2's memory can be a key. */
const keyOf = (node: XmlNode): unknown => Reflect.get(node, "_nodePtr");

/** The elements around a node, from the root down. */
function ancestorsOf(node: XmlNode): XmlElement[] {
  const ancestors = [];
  for (let parent = node.parent; parent; parent = parent.parent) ancestors.push(parent);
  return ancestors.toReversed();
}

/** A group is an element that holds documents, or a namesake beside such a one, as a statement with no entries is. */
class Groups {
  /** For each element that holds documents, the names of its children that do. */
  private readonly names = new Map<unknown, Set<string>>();
  readonly areSeveral: boolean;

  constructor(documents: XmlNode[]) {
    const containers = new Map(documents.map((document) => [document.parent && keyOf(document.parent), document]));
    for (const document of containers.values()) {
      let outer: Set<string> | undefined;
      for (const element of ancestorsOf(document)) {
        outer?.add(element.name);
        outer = this.names.get(keyOf(element)) ?? new Set();
        this.names.set(keyOf(element), outer);
      }
    }
    const hasNamesake = (element: XmlElement) => element.eval(`count(../*[local-name() = '${element.name}']) > 1`);
    this.areSeveral = containers.size > 1 || documents.slice(0, 1).flatMap(ancestorsOf).some(hasNamesake);
  }

  /** The key of the innermost group around a node. A group whose name is in `chosen` does not count, nor any inside it. */
  around(node: XmlNode, chosen: ReadonlySet<string>): unknown {
    const [root = node, ...inner] = ancestorsOf(node);
    let group = keyOf(root);
    for (const element of inner) {
      if (chosen.has(element.name) || !this.names.get(group)?.has(element.name)) break;
      group = keyOf(element);
    }
    return group;
  }
}

/** These take all of a path's matches, or nodes and not their text. */
const TAKES_NODES = /^(count|sum|name|local-name|namespace-uri)$/;

/** The paths outside predicates whose first match an expression uses. */
function pathsIn(term: Term): Term[] {
  if (term.type === "nodes") return [term];
  return term.kind === "call" && TAKES_NODES.test(term.name) ? [] : term.operands.flatMap(pathsIn);
}

/** The names among which a path chooses by a predicate of its own, such as `Part` in `Part[1]/Sender`. */
const chosenBy = ({ operands, steps }: Term): string[] => [
  ...operands.flatMap(chosenBy),
  ...steps.filter(({ predicates }) => predicates.length > 0).map(({ test }) => test.replace(/^.*:/, "")),
];

class EnvelopePath {
  private readonly whole: XPath;
  private readonly paths: { term: Term; xpath: XPath; chosen: Set<string> }[];
  private readonly term: Term;

  constructor(
    private readonly lib: Libxml2,
    private readonly expression: Expression,
    private readonly namespaces: Namespaces,
  ) {
    const { setting, source } = expression;
    this.whole = new XPath(lib, expression, namespaces);
    this.term = parseXPath(source);
    this.paths = pathsIn(this.term).map((term) => ({
      term,
      xpath: new XPath(lib, { setting, source: source.slice(term.start, term.end) }, namespaces),
      chosen: new Set(chosenBy(term)),
    }));
  }

  /** Searches the envelope once, and gives the way to the value for a document with these ancestors' keys. */
  search(envelope: XmlDocument, groups?: Groups): (ancestors: unknown[]) => unknown {
    const grouped = this.paths.flatMap(({ term, xpath, chosen }) => {
      if (!groups?.areSeveral) return [];
      const firsts = new Map<unknown, { node: XmlNode; order: number }>();
      for (const [order, node] of xpath.nodesIn(envelope).entries()) {
        const group = groups.around(node, chosen);
        if (!firsts.has(group)) firsts.set(group, { node, order });
      }
      const root = keyOf(envelope.root);
      return [...firsts.keys()].every((group) => group === root) ? [] : [{ term, firsts }];
    });
    const values = new Map<string, unknown>();
    return (ancestors) => {
      const matches = grouped.map(
        ({ firsts }) => ancestors.flatMap((key) => firsts.get(key) ?? []).toSorted((a, b) => a.order - b.order)[0],
      );
      const key = matches.map((match) => match?.order).join();
      if (!values.has(key)) {
        const [terms, nodes] = [grouped.map(({ term }) => term), matches.map((match) => match?.node)];
        values.set(key, this.valueWith(envelope, terms, nodes));
      }
      return values.get(key);
    };
  }

  /** The expression's value where each of the paths `terms` has only its match in `nodes`. */
  private valueWith(envelope: XmlDocument, terms: Term[], nodes: (XmlNode | undefined)[]): unknown {
    if (terms.length === 0) return this.whole.valueIn(envelope);
    if (this.whole.selectsNodes) return valueOfNode(nodes[0]);
    const source = replaceTerms(this.expression.source, this.term, terms, (_term, index) =>
      nodes[index] ? literalOf(nodes[index].content) : "(/..)",
    );
    const xpath = new XPath(this.lib, { ...this.expression, source }, this.namespaces);
    try {
      return xpath.valueIn(envelope);
    } finally {
      xpath.close();
    }
  }

  close(): void {
    for (const xpath of [this.whole, ...this.paths.map((path) => path.xpath)]) xpath.close();
  }
}

export class EnvelopePaths {
  private readonly paths: (EnvelopePath | undefined)[];

  constructor(lib: Libxml2, expressions: (Expression | undefined)[], namespaces: Namespaces) {
    this.paths = expressions.map((expression) => expression && new EnvelopePath(lib, expression, namespaces));
  }

  /**
   * Gives a function that is called with each of the `documents` in turn. It gives what the expressions select for the
   * first, and for each later one that has other values than the one before.
   */
  search(envelope: XmlDocument, documents: XmlNode[]): (document: XmlNode) => unknown[] | undefined {
    const groups = this.paths.some(Boolean) ? new Groups(documents) : undefined;
    const searches = this.paths.map((path) => path?.search(envelope, groups));
    let last: unknown[] | undefined;
    return (document) => {
      if (last && !groups?.areSeveral) return undefined;
      const ancestors = ancestorsOf(document).map(keyOf);
      const values = searches.map((valueFor) => valueFor?.(ancestors));
      return last?.every((value, index) => value === values[index]) ? undefined : (last = values);
    };
  }

  close(): void {
    for (const path of this.paths) path?.close();
  }
}
