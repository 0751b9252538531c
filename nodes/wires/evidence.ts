// Whether a send port's wires can prove a delivery. An acknowledge node with the outcome `auto` needs evidence, and a
// message from a Complete node is evidence only if the node that completed it is of a type that confirms delivery.
import { describe } from "./describe.js";
import type { Node } from "./node-red.js";
import { behaviourOf, isKnown, takesInput } from "./node-types.js";

/** Its input handler takes no `done`, so no Complete node ever hears of it. */
export const neverCompletes = (node: Node): boolean => takesInput(node) && node._expectedDoneCount === 0;

/** The nodes after a port that Complete nodes are watching. */
export interface Completions {
  /** The nodes whose completion would have a message count as delivered. */
  trusted: Node[];
  /** Those that never complete, where there is no other way to an end. Each retry would have them act again. */
  awaitedInVain: Node[];
}

function adviceOnSilence(node: Node): string {
  const instead = node.wires.length > 0 ? "Wire its output to the acknowledge node" : "Put it on a side branch";
  // A handler can also get at `done` without naming it, which only a trial of the node shows.
  const otherwise = ` If you have seen it complete, add "${node.type}" to the broker's confirmingTypes.`;
  return `${describe(node)} never tells a Complete node that it is done. ${instead}.${isKnown(node) ? "" : otherwise}`;
}

function adviceOnDoubt(node: Node, doubt: string): string {
  return [
    `${describe(node)} ${doubt}`,
    behaviourOf(node).advice?.confirming,
    "To accept the risk, use an acknowledge node with the outcome success.",
    !neverCompletes(node) &&
      `If you know that it confirms delivery, add "${node.type}" to the broker's confirmingTypes.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * Says why a lost message could count as delivered, if it could. `unheard` are destinations whose result never reaches
 * the acknowledge node, on a way where no other node's does.
 */
export function lackOfEvidence(
  { trusted, awaitedInVain }: Completions,
  unheard: Node[],
  confirmingTypes: string[],
): string | undefined {
  const isListed = ({ type }: Node): boolean => confirmingTypes.includes(type);
  const silent = awaitedInVain.find((node) => isKnown(node) || !isListed(node));
  if (silent) return adviceOnSilence(silent);
  const doubtful = trusted.find((node) => !isListed(node) && !behaviourOf(node).confirms);
  if (doubtful) return adviceOnDoubt(doubtful, "may complete a message that was never delivered.");
  const alone = unheard.find((node) => !isListed(node) || neverCompletes(node));
  if (!alone) return undefined;
  const rewire = alone.wires.length > 0 ? " Wire its output to the acknowledge node." : "";
  return adviceOnDoubt(alone, `is the only destination, and nothing shows that it has delivered.${rewire}`);
}
