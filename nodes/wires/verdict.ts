// Decides what a run has come to when none of its messages is under way any more, and says why in the user's terms.
import type { Fault } from "../model/failure.js";
import { adviceOnHolding, adviceOnLoss, adviceOnUntrackedReply } from "./advice.js";
import { describe } from "./describe.js";
import type { Graph } from "./graph.js";
import type { Node } from "./node-red.js";
import { behaviourOf, isFilter } from "./node-types.js";
import type { RunAtNode, TrackedRun } from "./tracked-run.js";

/** Ends a quiet run, unless it is an attempt that still waits for its answer. */
export function concludeQuietRun(tracked: TrackedRun, graph: Graph): void {
  const { run, raised, reports } = tracked;
  // An acknowledge node's verdict on a reported failure holds for the copies that went to ports as well.
  const unhandled =
    raised?.find(({ handled }) => !handled) ??
    reports?.find(({ isTaken, isJudged, hasEscaped }) => !isJudged && (!isTaken || hasEscaped));
  if (unhandled) run.conclude(unhandled.fault);
  else if (!run.awaitsAnswer) concludeUnlessLost(tracked, graph);
  // A Catch node sent the message to another port instead of an acknowledge node, so no answer is to be expected.
  else if (raised?.[0]) run.conclude(raised[0].fault);
}

/** Fails the run for a node that should have passed the message on to an end. A good branch must not hide that. */
function concludeUnlessLost(tracked: TrackedRun, graph: Graph): void {
  const { run } = tracked;
  for (const atNode of tracked.atNodes) {
    const { node, route } = atNode;
    const loss = behaviourOf(node).isInstant ? undefined : lossAt(atNode);
    if (!loss || isFilter(node, tracked.filterTypes)) continue;
    const leadsToEnd = graph.leadsToEnd(node);
    if (leadsToEnd === undefined) return run.abandon();
    if (!leadsToEnd) continue;
    const description = `${describe(node)} ${loss}. ${adviceOnLoss(node)}`;
    if (!behaviourOf(node).mayReplyUntracked) return run.conclude({ reason: "flow-error", description, route });
    const orUntracked = `${description} Or it may answer later, with a new message. ${adviceOnUntrackedReply(node)}`;
    return run.conclude({ reason: "flow-error", description: orUntracked, route, final: true });
  }
  run.conclude();
}

/** What a node that is no filter has left undone when the run is quiet. */
function lossAt({ node, received, sent }: RunAtNode): string | undefined {
  if (sent === 0) return "sent nothing on, although its wires lead to a port or an acknowledge node";
  const { sendsAfterDone, sendsFewer } = behaviourOf(node);
  if (sendsAfterDone) return "will send again after the run has ended";
  return sent < received && !sendsFewer ? `sent on only ${sent} of the ${received} messages that it got` : undefined;
}

/** Adds to a fault where the run's message is, or where it stopped, and what to do about that. */
export function explain({ atNodes, run, filterTypes }: TrackedRun, fault: Fault, graph: Graph): Fault {
  const adding = (text: string, atNode = atNodes.at(-1)): Fault => ({
    ...fault,
    description: `${fault.description} ${text}`.trim(),
    route: atNode?.route,
  });
  const holding = atNodes.find(({ visits, expected }) => visits?.size || expected);
  if (holding) return adding(`It is still at ${describe(holding.node)}. ${adviceOnHolding(holding.node)}`, holding);
  const last = atNodes.findLast(({ node, sent }) => sent === 0 && !behaviourOf(node).end);
  if (last)
    return adding(`It stopped at ${describe(last.node)}. ${adviceOnStopping(last.node, filterTypes, graph)}`, last);
  if (atNodes.length === 0) return adding("Nothing is wired to the port's output, or only disabled nodes.");
  if (run.staged.length === 0) return adding("");
  return adding("It reached another port, which is not enough while an acknowledge node can be reached.");
}

function adviceOnStopping(node: Node, filterTypes: string[], graph: Graph): string {
  if (graph.leadsToEnd(node) === false) return "Add a wire that takes it to a send port or an acknowledge node.";
  if (!isFilter(node, filterTypes)) return adviceOnLoss(node);
  return "Give such messages an output that leads to a send port, or to an acknowledge node if they may be dropped.";
}
