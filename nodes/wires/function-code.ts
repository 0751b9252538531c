// What a function node's code shows about when it sends, and about what it reads.
import type { AnyNode } from "acorn";
import { readsOfFunction } from "./function-reads.js";
import { contains, isCall, isFunction, nameOf, Syntax, type Call, type Fn } from "./syntax.js";

export interface Code {
  /** It calls `node.send()`, and no `node.done()` says when that is over. */
  sendsUnannounced: boolean;
  /** One of its timers may lead to a send. Others, such as a time limit on a call, need not be waited for. */
  sendsFromTimer: boolean;
  /** It may send at several times, and nothing marks the last. With one late send, a run can tell that it is missing. */
  isUnfollowable: boolean;
  /** It starts work that it neither awaits nor ends with `node.done()`. */
  worksUnannounced: boolean;
  /** It waits for something, as code that delivers a message has to, or it gives a status as a destination does. */
  mayDeliver: boolean;
  /** The names that lead to each value of `msg` that it reads. With no names, it may read anything. */
  reads: string[][];
}

/** When a place in the code is reached. */
interface Timing {
  /** From a timer, or from a function that is kept for others to call. */
  deferred?: boolean;
  /** From a callback or promise that nothing waits for. */
  detached?: boolean;
  /** It can be reached more than once. */
  repeated?: boolean;
  /** Detached, and at more than one time. */
  staggered?: boolean;
  /** The innermost functions around it that run later, leaving out those that handle a failure. */
  callbacks: Fn[];
  /** The places outside any function that lead to it. */
  origins: AnyNode[];
}

const words = (list: string): Set<string | undefined> => new Set(list.split(" "));
const TIMERS = words("setTimeout setInterval");
/** These functions call back at once, for each item. */
const ITERATORS = words(
  "forEach map flatMap filter reduce reduceRight some every find findIndex findLast sort from replace replaceAll each forOwn forIn times",
);
const PROMISE_METHODS = words("then catch finally");
const LISTENERS = words("on addListener addEventListener subscribe");
/** Events that come at most once. */
const LAST_EVENTS = words("end close finish exit error timeout");
const OWN_OBJECTS = words("node context flow global");

class Timings {
  private readonly known = new Map<Fn, Timing>();

  constructor(private readonly syntax: Syntax) {}

  of(place: AnyNode): Timing {
    const fn = this.syntax.functionOf(place);
    const timing = fn ? this.ofFunction(fn) : { callbacks: [], origins: [place] };
    return this.syntax.loopOf(place) ? { ...timing, repeated: true } : timing;
  }

  ofFunction(fn: Fn): Timing {
    let timing = this.known.get(fn);
    if (timing) return timing;
    // A function that calls itself comes back here, and finds this entry instead of looping for ever.
    this.known.set(fn, { repeated: true, callbacks: [], origins: [] });
    const ways = this.syntax.usesOf(fn).map((use) => this.through(use, fn));
    const any = (key: keyof Timing): boolean => ways.some((way) => way[key]);
    timing = {
      deferred: any("deferred"),
      detached: any("detached"),
      repeated: any("repeated"),
      staggered: any("staggered"),
      callbacks: ways.flatMap(({ callbacks }) => callbacks),
      origins: [...new Set(ways.flatMap(({ origins }) => origins))],
    };
    this.known.set(fn, timing);
    return timing;
  }

  /** The call that a function is, or is an argument of, perhaps as a member of an object. */
  callOf(use: AnyNode): Call | undefined {
    const outer = this.syntax.around(use).find(({ type }) => type !== "Property" && type !== "ObjectExpression");
    return isCall(outer) ? outer : undefined;
  }

  private through(use: AnyNode, fn: Fn): Timing {
    const outer = this.of(use);
    const call = this.callOf(use);
    if (!call) return { ...outer, deferred: true };
    const name = call.callee === use ? undefined : nameOf(call.callee);
    const event = name === "on" || name === "once" ? nameOf(call.arguments[0]) : undefined;
    const repeats = ITERATORS.has(name) || name === "setInterval" || (LISTENERS.has(name) && !LAST_EVENTS.has(event));
    const repeated = outer.repeated || repeats;
    const how = this.howCalled(call, use, fn);
    if (how === "now") return { ...outer, repeated };
    const detached = outer.detached || how === "detached";
    const isForFailure =
      name === "catch" || event === "error" || event === "timeout" || (name === "then" && call.arguments[1] === use);
    return {
      deferred: outer.deferred || how === "deferred" || TIMERS.has(name),
      detached,
      repeated,
      staggered: outer.staggered || (detached && repeated),
      callbacks: isForFailure ? [] : [fn],
      origins: outer.origins,
    };
  }

  private howCalled(call: Call, use: AnyNode, fn: Fn): "now" | "deferred" | "detached" {
    const { callee } = call;
    const name = nameOf(callee);
    const waits = this.syntax.awaitsOf(fn).length > 0;
    if (callee === use) return waits && !this.isAwaited(call) ? "detached" : "now";
    if (TIMERS.has(name)) return waits ? "detached" : "deferred";
    if (ITERATORS.has(name)) return waits && !this.isAwaited(call) ? "detached" : "now";
    if (name === "Promise") return "now";
    if (this.isAwaited(call) || (!PROMISE_METHODS.has(name) && this.isInAwaitedPromise(call))) return "now";
    if (LISTENERS.has(name) && this.isEmitterAwaited(call)) return "now";
    // A callback that is only stored, as by `flow.set`, or is passed to one of the code's own functions, is not detached.
    const isKept = callee.type === "MemberExpression" && OWN_OBJECTS.has(nameOf(callee.object)) && name !== "get";
    return isKept || this.syntax.calleeOf(call) ? "deferred" : "detached";
  }

  /** As in `stream.on("data", …); await once(stream, "end")`. */
  private isEmitterAwaited(call: Call): boolean {
    const { syntax } = this;
    const emitter = syntax.nodes.find(({ type, start }) => type === "Identifier" && start === call.start);
    const mentions = syntax.referencesTo(nameOf(emitter) ?? "");
    const waitsForIt = (wait: AnyNode): boolean => wait.start > call.end && mentions.some((use) => contains(wait, use));
    return syntax.awaitsOf(syntax.functionOf(call)).some(waitsForIt);
  }

  private isInAwaitedPromise(place: AnyNode): boolean {
    const isPromise = (node: AnyNode): node is Call => isCall(node) && nameOf(node.callee) === "Promise";
    const promise = this.syntax.around(place).find(isPromise);
    return promise !== undefined && this.isAwaited(promise);
  }

  /** A result that is kept counts as awaited if there is any `await` after it. */
  private isAwaited(call: Call): boolean {
    if (nameOf(call.callee) === "forEach") return false;
    const isChain = (node: AnyNode): boolean =>
      node.start === call.start &&
      (isCall(node) || node.type === "MemberExpression" || node.type === "ChainExpression");
    const user = this.syntax.around(call).find((node) => !isChain(node));
    if (!user || user.type === "ExpressionStatement" || user.type === "UnaryExpression") return false;
    if (user.type === "ReturnStatement" || user.type === "ArrowFunctionExpression") {
      const fn = this.syntax.functionOf(call);
      const returnsTo = fn ? this.syntax.usesOf(fn).map((use) => this.callOf(use)) : [];
      return returnsTo.every((outer) => !outer || contains(outer, call) === false || this.isAwaited(outer));
    }
    const waits = ({ type, end }: AnyNode): boolean => type === "AwaitExpression" && end >= call.end;
    return this.syntax.nodes.some(waits) || this.syntax.around(call).some(({ type }) => type === "ReturnStatement");
  }
}

const isNothing = (value: AnyNode | null | undefined): boolean =>
  !value || nameOf(value) === "null" || nameOf(value) === "undefined";

function givesStatus(syntax: Syntax): boolean {
  const isAssigned = (use: AnyNode): boolean => {
    const parent = syntax.parentOf(use);
    return parent?.type === "AssignmentExpression" && parent.left === use;
  };
  return syntax.membersOf("msg").some(({ name, uses }) => name === "statusCode" && uses.some(isAssigned));
}

/** The outputs that a send or a return fills, where the code spells them out. */
function outputsOf(value: AnyNode | null | undefined): number[] | undefined {
  if (value?.type === "ObjectExpression" || nameOf(value) === "msg") return [0];
  if (value?.type !== "ArrayExpression" || value.elements.some((each) => each?.type === "SpreadElement"))
    return undefined;
  return value.elements.flatMap((each, output) => (isNothing(each) ? [] : [output]));
}

/** What the code sends to `sideOutputs` alone is left out of account. */
export function analyse(source: string, sideOutputs: number[] = []): Code {
  const syntax = new Syntax(source);
  const timings = new Timings(syntax);
  const members = syntax.membersOf("node");
  const placesOf = (method: string): AnyNode[] =>
    members.flatMap(({ name, uses }) => (name === method ? uses.flatMap((use) => syntax.usesOf(use)) : []));
  const isLate = ({ deferred, detached }: Timing): boolean => Boolean(deferred || detached);

  const isToSide = (place: AnyNode): boolean => {
    const call = timings.callOf(place);
    const outputs = call?.callee === place ? outputsOf(call.arguments[0]) : undefined;
    return sideOutputs.length > 0 && outputs?.every((output) => sideOutputs.includes(output)) === true;
  };
  const sends = placesOf("send")
    .filter((place) => !isToSide(place))
    .map((place) => {
      const call = timings.callOf(place);
      // As in `setTimeout(node.send, 100, msg)`.
      const isPassed = call !== undefined && call.callee !== place;
      return { place, ...timings.of(place), ...(isPassed && { deferred: true }) };
    });
  const returns = syntax.nodes.filter(
    (node) => node.type === "ReturnStatement" && !syntax.functionOf(node) && !isNothing(node.argument),
  );
  const emissions = [...sends.map(({ place }) => place), ...returns];

  /** Whether the code can go on from here to an `await`, and then to a send. */
  const sendsAfterWaiting = (place: AnyNode): boolean => {
    const fn = syntax.functionOf(place);
    const loop = syntax.loopOf(place);
    const follows = (node: AnyNode): boolean => node.start > place.start && !syntax.areAlternatives(place, node);
    return syntax.awaitsOf(fn).some((wait) => {
      const isThen = (node: AnyNode): boolean => follows(node) && (syntax.parentOf(node) ?? node).end >= wait.end;
      const isInLoop = loop !== undefined && contains(loop, wait) && emissions.includes(place);
      return isInLoop || (follows(wait) && emissions.some((node) => syntax.functionOf(node) === fn && isThen(node)));
    });
  };

  // Node-RED completes a message by itself unless the code has a plain `node.done()`.
  const dones = placesOf("done").filter((place) => {
    const call = timings.callOf(place);
    return call?.callee === place && call.arguments.length === 0;
  });
  const isForEachItem = (done: AnyNode): boolean => {
    const fn = syntax.functionOf(done);
    const isSkipping = (node: AnyNode): boolean =>
      node.type === "ReturnStatement" && node.end < done.start && syntax.functionOf(node) === fn;
    // As in `if (--left > 0) return`, which a count of the items needs and the handling of an error does not.
    const isCounting = (node: AnyNode): boolean => {
      const test = syntax.around(node).find((outer) => outer.type === "IfStatement")?.test;
      return test?.type === "BinaryExpression" || test?.type === "UpdateExpression";
    };
    const isLastOnly = syntax.nodes.some((node) => isSkipping(node) && isCounting(node));
    return Boolean(timings.of(done).staggered) && syntax.around(done)[3] === fn && !isLastOnly;
  };
  // A function that calls itself from its own callback, as for the next page, is late from its second call on.
  const isReachedLate = (done: AnyNode): boolean => {
    const fn = syntax.functionOf(done);
    return [done, ...(fn ? syntax.usesOf(fn) : [])].some((place) => isLate(timings.of(place)));
  };
  const lateDones = dones.filter((done) => isReachedLate(done) && !isForEachItem(done));
  const comesBefore = (done: AnyNode, { detached, callbacks }: Timing): boolean => {
    const fn = syntax.functionOf(done);
    const isStartedWith = (callback: Fn): boolean =>
      fn !== undefined && fn !== callback && contains(fn, callback) && !syntax.areAlternatives(done, callback);
    return Boolean(detached) && callbacks.some(isStartedWith);
  };
  const isAnnounced = lateDones.length > 0 && sends.every((send) => lateDones.some((done) => !comesBefore(done, send)));
  const detached = isAnnounced ? [] : sends.filter((send) => send.detached);
  const others = [...sends.filter((send) => !send.detached).flatMap(({ origins }) => origins), ...returns];
  const isWithOthers = (origin: AnyNode): boolean => others.some((other) => !syntax.areAlternatives(origin, other));

  return {
    sendsUnannounced: dones.length === 0 ? sends.length > 0 : detached.length > 0,
    sendsFromTimer: detached.length > 0 || sends.some(({ deferred }) => deferred),
    isUnfollowable:
      dones.some(sendsAfterWaiting) ||
      new Set(detached.flatMap(({ callbacks }) => callbacks)).size > 1 ||
      detached.some(
        ({ place, staggered, origins }) => staggered || sendsAfterWaiting(place) || origins.some(isWithOthers),
      ),
    worksUnannounced:
      !isAnnounced && syntax.nodes.some((node) => isFunction(node) && timings.ofFunction(node).callbacks.length > 0),
    mayDeliver: syntax.awaitsOf(undefined).length > 0 || sends.some(isLate) || givesStatus(syntax),
    reads: readsOfFunction(syntax),
  };
}
