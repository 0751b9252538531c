// A function node's code as a tree, and questions about places in it.
import type { AnyNode, CallExpression, Function as AnyFunction, NewExpression, ObjectPattern } from "acorn";

export type Call = CallExpression | NewExpression;
export type Fn = AnyNode & AnyFunction;

export const isCall = (node: AnyNode | undefined): node is Call =>
  node?.type === "CallExpression" || node?.type === "NewExpression";

export const isFunction = (node: AnyNode): node is Fn =>
  node.type === "FunctionDeclaration" || node.type === "FunctionExpression" || node.type === "ArrowFunctionExpression";

const LOOPS = new Set(["ForStatement", "ForInStatement", "ForOfStatement", "WhileStatement", "DoWhileStatement"]);

export const contains = (outer: AnyNode, inner: AnyNode): boolean =>
  outer.start <= inner.start && inner.end <= outer.end;

/** The name of a variable, or the last name of a path such as `a.b` or `a["b"]`. */
export function nameOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "Identifier") return node.name;
  if (node?.type === "Literal") return String(node.value);
  if (node?.type !== "MemberExpression" || (node.computed && node.property.type !== "Literal")) return undefined;
  return nameOf(node.property);
}

export class Syntax {
  /** Code that does not parse has no nodes here, and does not run in Node-RED either. */
  readonly nodes: AnyNode[] = [];
  private readonly parents = new Map<AnyNode, AnyNode | undefined>();

  private readonly identifiers = new Map<string, AnyNode[]>();
  /** The code's own functions, by each place at which one is named. */
  private readonly functions = new Map<AnyNode, Fn>();
  private readonly awaits: AnyNode[] = [];

  constructor(source: string) {
    const acorn = require("acorn") as typeof import("acorn");
    const walk = require("acorn-walk") as typeof import("acorn-walk");
    const options = {
      ecmaVersion: "latest",
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
    } as const;
    try {
      walk.fullAncestor(acorn.parse(source, options), (node, _state, ancestors) => {
        this.nodes.push(node);
        this.parents.set(node, ancestors.at(-2));
        if (node.type === "AwaitExpression" || (node.type === "ForOfStatement" && node.await)) this.awaits.push(node);
        if (node.type === "Identifier" && !this.identifiers.get(node.name)?.push(node))
          this.identifiers.set(node.name, [node]);
      });
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
    for (const fn of this.nodes.filter(isFunction)) for (const use of this.usesOf(fn)) this.functions.set(use, fn);
  }

  /** The function of the code's own that a call runs. */
  calleeOf({ callee }: Call): Fn | undefined {
    return this.functions.get(callee);
  }

  parentOf(node: AnyNode): AnyNode | undefined {
    return this.parents.get(node);
  }

  /** From the innermost outwards. */
  around(node: AnyNode): AnyNode[] {
    const parent = this.parentOf(node);
    return parent ? [parent, ...this.around(parent)] : [];
  }

  functionOf(node: AnyNode): Fn | undefined {
    return this.around(node).find(isFunction);
  }

  /** The outermost loop around the node, within its own function. */
  loopOf(node: AnyNode): AnyNode | undefined {
    const fn = this.functionOf(node);
    return this.around(node).findLast((outer) => LOOPS.has(outer.type) && (!fn || contains(fn, outer)));
  }

  /** Where the function, or with none the code itself, waits. */
  awaitsOf(fn: Fn | undefined): AnyNode[] {
    return this.awaits.filter((node) => this.functionOf(node) === fn);
  }

  /** Where a value is used: in place, or wherever the name that it is given appears. Scopes are not told apart. */
  usesOf(value: AnyNode): AnyNode[] {
    const parent = this.parentOf(value);
    const isAssigned = parent?.type === "AssignmentExpression" && parent.right === value;
    const declared = parent?.type === "VariableDeclarator" && parent.init === value ? parent.id : undefined;
    const name = value.type === "FunctionDeclaration" ? value.id : isAssigned ? parent.left : declared;
    return name?.type === "Identifier" ? this.referencesTo(name.name, name) : [value];
  }

  referencesTo(name: string, declaration?: AnyNode): AnyNode[] {
    return this.identifiers.get(name)?.filter((node) => node !== declaration) ?? [];
  }

  /** Where a member of the variable is named: as `a.b`, through another name for `a`, or by destructuring. */
  membersOf(variable: string): { name: string | undefined; uses: AnyNode[] }[] {
    const references = new Set(this.referencesTo(variable));
    for (const reference of references) for (const alias of this.aliasesOf(reference)) references.add(alias);
    return [...references].flatMap((reference) => {
      const parent = this.parentOf(reference);
      if (parent?.type === "MemberExpression" && parent.object === reference)
        return [{ name: nameOf(parent), uses: [parent] }];
      return (this.patternFor(reference)?.properties ?? [])
        .filter((property) => property.type === "Property")
        .map(({ key, value }) => ({ name: nameOf(key), uses: this.referencesTo(nameOf(value) ?? "", value) }));
    });
  }

  /** The pattern that takes a value apart, in a declaration or as a parameter of the code's own function. */
  patternFor(value: AnyNode): ObjectPattern | undefined {
    const parent = this.parentOf(value);
    const pattern = parent?.type === "VariableDeclarator" ? parent.id : this.parameterFor(value);
    return pattern?.type === "ObjectPattern" ? pattern : undefined;
  }

  /** Where a value goes by another name: that of a variable, of a copy, or of a parameter of the code's own function. */
  aliasesOf(value: AnyNode): AnyNode[] {
    const [parent, outer] = this.around(value);
    if (isCall(parent) && nameOf(parent.callee) === "cloneMessage") return [parent];
    // `Object.assign` also copies into its first argument.
    if (isCall(parent) && nameOf(parent.callee) === "assign" && parent.callee !== value) {
      const [target] = parent.arguments;
      if (target === value || target?.type === "ObjectExpression") return [parent];
    }
    if (parent?.type === "SpreadElement" && outer?.type === "ObjectExpression") return [outer];
    const parameter = this.parameterFor(value);
    if (parameter?.type !== "Identifier") return this.usesOf(value);
    const fn = this.functionOf(parameter);
    return this.referencesTo(parameter.name, parameter).filter((use) => fn && contains(fn, use));
  }

  private parameterFor(argument: AnyNode): AnyNode | undefined {
    const call = this.parentOf(argument);
    if (!isCall(call) || call.callee === argument) return undefined;
    return this.calleeOf(call)?.params[call.arguments.findIndex((each) => each === argument)];
  }

  /** Whether the code can pass only one of two places, because they are in different branches or a return is between. */
  areAlternatives(one: AnyNode, other: AnyNode): boolean {
    const [first, second] = one.start < other.start ? [one, other] : [other, one];
    const leaves = (node: AnyNode | undefined): boolean =>
      node?.type === "BlockStatement" ? leaves(node.body.at(-1)) : node?.type === "ReturnStatement";
    const apart = [first, ...this.around(first)].filter((node) => !contains(node, second));
    const fork = apart.at(-1);
    const common = fork && this.parentOf(fork);
    const isBranch = common?.type === "IfStatement" ? common.consequent === fork : common?.type === "TryStatement";
    return isBranch || fork?.type === "SwitchCase" || apart.some(leaves);
  }
}
