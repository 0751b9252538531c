// What a function node's code reads of `msg`. A value counts as a whole wherever it cannot be followed further.
import type { AnyNode, ObjectPattern } from "acorn";
import { isCall, isFunction, nameOf, type Call, type Syntax } from "./syntax.js";

/** These functions take the name of a property as text. */
const PROPERTY_READERS = new Set<string | undefined>(["getMessageProperty", "hasOwnProperty", "hasOwn"]);
/** Other methods of `node`, such as `linkcall`, may hand the message to nodes that no wire leads to. */
const SENDING_METHODS = new Set<string | undefined>(["send", "done", "error", "warn", "log", "debug", "trace"]);
/** Bounds the search in code such as `item = item.next`. */
const MOST_NAMES = 5;

const textOf = (node: AnyNode | undefined): string | undefined =>
  node?.type === "Literal" ? String(node.value) : undefined;

function namedIn({ callee, arguments: given }: Call): string | undefined {
  return PROPERTY_READERS.has(nameOf(callee)) ? textOf(given.at(-1)) : undefined;
}

class Reads {
  private readonly found = new Map<string, string[]>();
  private readonly followed = new Set<string>();

  constructor(private readonly syntax: Syntax) {
    for (const use of syntax.referencesTo("msg")) this.follow(use, []);
  }

  get paths(): string[][] {
    return [...this.found.values()];
  }

  private add(path: string[]): void {
    this.found.set(JSON.stringify(path), path);
  }

  /** `use` is a place at which the code has the value of `path`. */
  private follow(use: AnyNode, path: string[]): void {
    const { syntax } = this;
    const key = JSON.stringify([use.type, use.start, use.end, path]);
    if (this.followed.has(key) || this.isWritten(use)) return;
    this.followed.add(key);
    const parent = syntax.parentOf(use);
    if (!parent || path.length === MOST_NAMES) return this.add(path);
    if (parent.type === "ChainExpression") return this.follow(parent, path);
    if (parent.type === "MemberExpression" && parent.object === use) return this.member(parent, path);
    if (parent.type === "BinaryExpression" && parent.operator === "in" && parent.right === use)
      return this.addNamed(path, textOf(parent.left));
    const pattern = syntax.patternFor(use);
    if (pattern) return this.destructure(pattern, path);
    if (parent.type === "AssignmentExpression" && parent.right === use && parent.left.type === "Identifier")
      this.follow(parent, path);
    const aliases = syntax.aliasesOf(use);
    if (!aliases.includes(use)) return aliases.forEach((alias) => this.follow(alias, path));
    if (path.length > 0 || !this.isSentOn(use)) this.addNamed(path, isCall(parent) ? namedIn(parent) : undefined);
  }

  private member(member: AnyNode, path: string[]): void {
    const [name, outer] = [nameOf(member), this.syntax.parentOf(member)];
    if (isCall(outer) && outer.callee === member) this.addNamed(path, namedIn(outer));
    else if (name === undefined) this.add(path);
    else this.follow(member, [...path, name]);
  }

  /** Of a path that is given as text, the first name is enough. */
  private addNamed(path: string[], text: string | undefined): void {
    const name = text === undefined ? undefined : /^(?:msg\.)?([^.[\]]+)(?:$|\.)/.exec(text)?.[1];
    this.add(name === undefined || text?.includes("[") ? path : [...path, name]);
  }

  private destructure({ properties }: ObjectPattern, path: string[]): void {
    for (const each of properties) {
      if (each.type === "RestElement") this.bind(each.argument, path);
      else if (each.computed) this.add(path);
      else this.bind(each.value, [...path, String(nameOf(each.key))]);
    }
  }

  private bind(target: AnyNode, path: string[]): void {
    if (target.type === "ObjectPattern") this.destructure(target, path);
    else if (target.type !== "Identifier") this.add(path);
    else for (const use of this.syntax.referencesTo(target.name, target)) this.follow(use, path);
  }

  private isWritten(use: AnyNode): boolean {
    const parent = this.syntax.parentOf(use);
    if (parent?.type === "AssignmentExpression") return parent.operator === "=" && parent.left === use;
    if (parent && isFunction(parent)) return parent.params.some((each) => each === use);
    if (parent?.type === "VariableDeclarator") return parent.id === use;
    if (isCall(parent) && nameOf(parent.callee) === "setMessageProperty") return parent.arguments[0] === use;
    return parent?.type === "UnaryExpression" && parent.operator === "delete";
  }

  /** Whether the message only goes back to Node-RED here: to be sent, logged, or given to a Catch node. */
  private isSentOn(use: AnyNode): boolean {
    const { syntax } = this;
    const isChoiceOrList = ({ type }: AnyNode): boolean =>
      type === "ArrayExpression" || type === "ConditionalExpression" || type === "LogicalExpression";
    const taker = syntax.around(use).find((node) => !isChoiceOrList(node));
    if (taker?.type === "ReturnStatement") return syntax.functionOf(taker) === undefined;
    if (!isCall(taker)) return taker?.type === "ExpressionStatement";
    const { callee } = taker;
    return (
      callee.type === "MemberExpression" && nameOf(callee.object) === "node" && SENDING_METHODS.has(nameOf(callee))
    );
  }
}

/** Gives the names that lead to each value. With no names, the code may read anything. */
export const readsOfFunction = (syntax: Syntax): string[][] => new Reads(syntax).paths;
