// A function node completes a message when its code returns or calls `node.done()`, even if it has more to send.
import type { Shim, ShimContext, Wiring } from "../behaviour.js";
import { analyse, type Code } from "../function-code.js";
import type { Node } from "../node-red.js";
import type { Visit } from "../tracked-run.js";

/** The node lists the timers that its code starts, and takes each out as it fires or is cleared. */
interface FunctionNode extends Node {
  func?: string;
  outstandingTimers?: unknown[];
  outstandingIntervals?: unknown[];
}

const UNFOLLOWABLE =
  "sends from a callback or promise that it does not wait for, so the end of its work cannot be known. Await that work (with for…of or Promise.all in place of forEach), or call node.done() once, after the last node.send().";

export function shimFunction(context: ShimContext, code: Code): Shim {
  const node: FunctionNode = context.node;
  if (!code.isUnfollowable && !code.sendsFromTimer) return {};

  // Only sends that can come to a port or an acknowledge node matter, and a deploy may change the wires while the node runs on.
  let wired: { graph: Wiring; code: Code | undefined } | undefined;
  function codeThatMatters(): Code | undefined {
    const { graph } = context;
    const leadsToEnd = graph.leadsToEnd(node);
    if (leadsToEnd === undefined) return code;
    if (wired?.graph !== graph)
      wired = { graph, code: leadsToEnd ? analyse(node.func ?? "", graph.sideOutputs(node)) : undefined };
    return wired.code;
  }

  // Each timer counts as one more visit, of the run whose code started it.
  const visitsOf = new Map<unknown, Visit[]>();
  const ofTimers = new WeakSet<Visit>();
  let running: Visit[] | undefined;
  const runFor = (visits: Visit[]): undefined => {
    running = visits;
    queueMicrotask(() => (running = undefined));
  };

  function started(timer: unknown): void {
    // After an `await` there is no telling whose code runs, so every run that it could be waits.
    const owners = running ?? context.visits().filter((visit) => !ofTimers.has(visit));
    const oneForEachRun = new Map(owners.map((owner) => [owner.atNode, owner]));
    const visits = [...oneForEachRun.values()].map((owner): Visit => ({ ...owner, endsOn: "shim", onLeave: [] }));
    if (visits.length === 0 || !codeThatMatters()?.sendsFromTimer) return;
    visitsOf.set(timer, visits);
    for (const visit of visits) {
      ofTimers.add(visit);
      visit.branch.tracked.enter(visit);
    }
  }

  function ended(timer: unknown): void {
    const visits = visitsOf.get(timer) ?? [];
    visitsOf.delete(timer);
    if (!running) runFor(visits);
    // Its callback is yet to run, and may raise an error.
    queueMicrotask(() => visits.forEach((visit) => visit.branch.tracked.leave(visit)));
  }

  for (const timers of [node.outstandingTimers ?? [], node.outstandingIntervals ?? []]) {
    timers.push = (timer) => {
      started(timer);
      return Array.prototype.push.call(timers, timer);
    };
    timers.splice = (index: number, count = 1) => {
      ended(timers[index]);
      return Array.prototype.splice.call(timers, index, count);
    };
  }
  return {
    admit: (visit) =>
      codeThatMatters()?.isUnfollowable ? context.fault(visit.branch, UNFOLLOWABLE, { final: true }) : runFor([visit]),
    untrackedInput: () => runFor([]),
  };
}
