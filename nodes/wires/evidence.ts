// `auto` says "delivered" only on evidence, and that a node has completed a message is evidence only for some types.
import { describe } from "./describe.js";
import type { Node } from "./node-red.js";
import { behaviourOf, takesInput } from "./node-types.js";

/** Its input handler takes no `done`, so no Complete node ever hears of it. */
export const neverCompletes = (node: Node): boolean => takesInput(node) && node._expectedDoneCount === 0;

/** What the Complete nodes after a port come to. */
export interface Completions {
  /** The nodes whose completion would have a message count as delivered. */
  trusted: Node[];
  /** Those that never complete, where there is no other way to an end. Each retry would have them act again. */
  awaitedInVain: Node[];
}

export function lackOfEvidence({ trusted, awaitedInVain }: Completions, confirmingTypes: string[]): string | undefined {
  const isUnlisted = ({ type }: Node): boolean => !confirmingTypes.includes(type);
  const silent = awaitedInVain.find(isUnlisted);
  const node = silent ?? trusted.find((each) => isUnlisted(each) && !behaviourOf(each).confirms);
  if (!node) return undefined;
  const what = silent
    ? "never tells a Complete node that it is done."
    : "may complete a message that was never delivered.";
  const advice = silent
    ? "Wire its output to the acknowledge node, with the outcome auto or success."
    : "To accept that risk, use an acknowledge node with the outcome success.";
  const list = `If you know that it confirms delivery, add "${node.type}" to the broker's confirmingTypes.`;
  return [describe(node), what, behaviourOf(node).advice?.confirming, advice, list].filter(Boolean).join(" ");
}
