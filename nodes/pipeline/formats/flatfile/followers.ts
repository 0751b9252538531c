import { isGroup, isOptional, openersOf, type Follower, type Rule } from "./rules.js";

/** All that could have the text where another occurrence of `rule` would start, from the nearest on. */
export function followersOf(rule: Rule): Follower[] {
  const { delimiter, record } = rule.scope;
  const followers: Follower[] = [];
  let isNext = true;
  let isOnlyStart = true;
  let lastRequired: Follower | undefined;
  for (let from = rule; from.parent; from = from.parent) {
    const { parent, scope, particle } = from;
    // Only line ends stand between the documents of a file, and those may be left out.
    const between = scope.depth === 0 && !delimiter?.isLineEnd ? undefined : scope.delimiter;
    if (between && between.key !== delimiter?.key) break;
    const isAdjacent = !between && delimiter !== undefined && record.order !== "postfix";
    // A root is listed even if it cannot repeat, so that a second document is recognised as one.
    const again = particle.max > 1 || (scope.depth === 0 && particle.kind === "record");
    // Its next occurrence is no rival if that could only start with this same rule.
    if (from !== rule && again && !(isOnlyStart && rule.particle.max === Infinity)) {
      followers.push({ rule: from, isNext: isNext && particle.max > 1, isAdjacent, isRepetition: true });
    }
    const openers = parent.particle.kind === "choice" ? parent.children : openersOf(parent.children);
    const hasTag = parent.particle.kind === "record" && parent.particle.tag !== "";
    isOnlyStart &&= !hasTag && openers.length === 1 && openers[0] === from;
    if (parent.particle.kind === "choice") continue;
    for (const sibling of parent.children.slice(parent.children.indexOf(from) + 1)) {
      const follower = { rule: sibling, isNext, isAdjacent, isRepetition: false };
      followers.push(follower);
      if (!isOptional(sibling)) lastRequired = follower;
      isNext &&= isOptional(sibling);
    }
  }
  if (lastRequired?.isNext && lastRequired.rule.particle.max === 1) {
    const later = followers.slice(followers.indexOf(lastRequired) + 1);
    lastRequired.ends = later.some(({ rule }) => rule.scope.depth > 0 || isGroup(rule.particle)) ? "may" : "must";
  }
  // A field that occurs once at most takes its place in the record, unless a tag shows that it was left out.
  const isSingleField = rule.particle.kind === "field" && rule.particle.max === 1;
  return followers.filter((follower) => (follower.isNext && !isSingleField) || follower.rule.tagged.length > 0);
}
