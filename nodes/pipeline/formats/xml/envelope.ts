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

/** These take all of a path's matches, or nodes and not their text, so they are worked out for the whole envelope. */
const TAKES_NODES = /^(count|sum|name|local-name|namespace-uri)$/;
const TAKES_BOOLEANS = /^(and|or|not|boolean)$/;

/** A part of an expression, outside any predicate, that reads the envelope. */
interface Operand {
  term: Term;
  /** The function or operator that takes it. */
  takenBy?: Term;
}

function operandsIn(term: Term, takenBy?: Term): Operand[] {
  if (term.type === "nodes" || (term.kind === "call" && TAKES_NODES.test(term.name))) return [{ term, takenBy }];
  return term.operands.flatMap((operand) => operandsIn(operand, term.kind === "brackets" ? takenBy : term));
}

/** An expression that stands for an operand with this one match, or with none. */
function standIn({ takenBy }: Operand, node: XmlNode | undefined): string {
  if (TAKES_BOOLEANS.test(takenBy?.name ?? "")) return node ? "true()" : "false()";
  return node ? literalOf(node.content) : "(/..)";
}

/** The names among which a path chooses by a predicate of its own, such as `Part` in `Part[1]/Sender`. */
const chosenBy = ({ operands, steps }: Term): string[] => [
  ...operands.flatMap(chosenBy),
  ...steps.filter(({ predicates }) => predicates.length > 0).map(({ test }) => test.replace(/^.*:/, "")),
];

/** For each group with a match, its first, and the place of that among all the matches. */
type FirstMatches = Map<unknown, { node: XmlNode; order: number }>;

class EnvelopePath {
  private readonly whole: XPath;
  private readonly operands: (Operand & { source: string; xpath: XPath })[];
  private readonly term: Term;

  constructor(
    private readonly lib: Libxml2,
    private readonly expression: Expression,
    private readonly namespaces: Namespaces,
  ) {
    this.whole = new XPath(lib, expression, namespaces);
    this.term = parseXPath(expression.source);
    this.operands = operandsIn(this.term).map((operand) => {
      const source = expression.source.slice(operand.term.start, operand.term.end);
      return { ...operand, source, xpath: new XPath(lib, { setting: expression.setting, source }, namespaces) };
    });
  }

  /** For each operand, its matches if they differ between groups, and otherwise an expression for its one value. */
  private read(envelope: XmlDocument, groups: Groups): (FirstMatches | string)[] {
    return this.operands.map((operand) => {
      const { term, takenBy, source, xpath } = operand;
      if (!xpath.selectsNodes) {
        const value = literalOf(String(xpath.valueIn(envelope) ?? ""));
        return term.type === "number" ? `number(${value})` : value;
      }
      const [nodes, chosen] = [xpath.nodesIn(envelope), new Set(chosenBy(term))];
      const firsts: FirstMatches = new Map();
      for (const [order, node] of nodes.entries()) {
        const group = groups.around(node, chosen);
        if (!firsts.has(group)) firsts.set(group, { node, order });
      }
      if (nodes.length > 0 && (firsts.size > 1 || !firsts.has(keyOf(envelope.root)))) return firsts;
      // A comparison looks at every match.
      return nodes.length > 1 && /[=<>]/.test(takenBy?.name ?? "") ? source : standIn(operand, nodes[0]);
    });
  }

  /** Searches the envelope once, and gives the way to the value for a document with these ancestors' keys. */
  search(envelope: XmlDocument, groups?: Groups): (ancestors: unknown[]) => unknown {
    const readings = groups?.areSeveral ? this.read(envelope, groups) : [];
    if (readings.every((reading) => typeof reading === "string")) {
      const value = this.whole.valueIn(envelope);
      return () => value;
    }
    let last: { key: string; value: unknown } | undefined;
    return (ancestors) => {
      const matches = readings.map((reading) =>
        typeof reading === "string"
          ? undefined
          : ancestors.flatMap((key) => reading.get(key) ?? []).toSorted((a, b) => a.order - b.order)[0],
      );
      const key = matches.map((match) => match?.order).join();
      if (last?.key === key) return last.value;
      const standIns = () =>
        this.operands.map((operand, index) => {
          const reading = readings[index];
          return typeof reading === "string" ? reading : standIn(operand, matches[index]?.node);
        });
      last = {
        key,
        value: this.whole.selectsNodes ? valueOfNode(matches[0]?.node) : this.valueWith(envelope, standIns()),
      };
      return last.value;
    };
  }

  /** The expression's value with these in the place of its operands, which needs no further search. */
  private valueWith(envelope: XmlDocument, standIns: string[]): unknown {
    const terms = this.operands.map(({ term }) => term);
    const source = replaceTerms(this.expression.source, this.term, terms, (_term, index) => standIns[index] ?? "");
    const xpath = new XPath(this.lib, { ...this.expression, source }, this.namespaces);
    try {
      return xpath.valueIn(envelope);
    } finally {
      xpath.close();
    }
  }

  close(): void {
    for (const xpath of [this.whole, ...this.operands.map((operand) => operand.xpath)]) xpath.close();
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
