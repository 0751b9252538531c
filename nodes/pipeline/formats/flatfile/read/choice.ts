// Settles whether an optional or repeating rule occurs at a place, and which of a choice's alternatives does.
import { malformed } from "../../../faults.js";
import { isOneLine, type Follower, type Rule } from "../rules.js";
import type { Cursor } from "./cursor.js";
import { isEmptyPlace } from "./slots.js";

/** How far a rule got when it was tried. */
export interface Trial {
  isComplete: boolean;
  /** It is complete, or was still going well when the trial ended. */
  fits: boolean;
  lines: number;
  end: number;
}

/** The rule itself, one of its alternatives, or a follower that would end it. */
interface Candidate {
  rule: Rule;
  start: number;
  /** The length of the tag that it has there, or 0 if it needs none. */
  strength: number;
  follower?: Follower;
}

/** A trial makes choices too. Beyond this depth they go by tags alone. */
const DEEPEST_TRIAL = 2;
/** Trials normally read a few lines each. Those that read more may together read the text this many times. */
const MAX_PASSES = 64;
const LONG_TRIAL = 16_384;

export class Chooser {
  private depth = 0;
  private longTrials = 0;

  /** Followers at `floor` or above it are outside the text, which is then a single part. */
  constructor(
    private readonly cursor: Cursor,
    private readonly tryRule: (rule: Rule, start: number) => Trial,
    private readonly floor: number,
  ) {}

  /** The rule, or the alternative of it, to read at `start`. It gives nothing if the text there is for what follows. */
  choose(rule: Rule, start: number, isRequired: boolean): Rule | undefined {
    const { cursor } = this;
    const { particle, scope, followers } = rule;
    const isChoice = particle.kind === "choice";
    if (!isRequired && particle.kind === "record" && isEmptyPlace(cursor, rule, start)) return undefined;
    if (!isChoice && followers.length === 0 && (isRequired || !rule.isNullable)) return rule;

    const options = isChoice ? rule.children : [rule];
    const own: Candidate[] = [];
    const next: Candidate[] = [];
    const later: Candidate[] = [];
    for (const option of options) this.add(own, option, start);
    for (const follower of followers) {
      const isRival = follower.isNext && !isRequired && follower.rule.scope.depth > this.floor;
      if (!isRival && follower.rule.tagged.length === 0) continue;
      this.add(isRival ? next : later, follower.rule, follower.isAdjacent ? cursor.at : start, follower, !isRival);
    }
    if (own.length === 1 && next.length + later.length === 0) return own[0]?.rule;
    if (own.length > 0) return this.best([...own, ...next].sort((a, b) => b.strength - a.strength).concat(later));

    // The text is not this rule's. If it is nobody's, it is a bad record, which must spoil as little as it can.
    const [first] = options;
    if (later.length > 0 || (scope.isLine && next.length > 0)) return undefined;
    if (!rule.touchesParts) {
      const yields = next.length > 0 || followers.some((it) => it.isNext && !isRequired && it.rule.touchesParts);
      return yields ? undefined : first;
    }
    const isWanted = (it: Candidate): boolean =>
      it.strength > 0 || it.rule.touchesParts || this.fits(it, this.trial(it));
    return next.some(isWanted) ? undefined : first;
  }

  private add(candidates: Candidate[], rule: Rule, start: number, follower?: Follower, needsTag = false): void {
    const strength = this.cursor.tagLengthAt(rule, start);
    if (strength >= (needsTag ? 1 : 0)) candidates.push({ rule, start, strength, follower });
  }

  /** The first that fits. If none does, the text is a bad one of that which got furthest. */
  private best(candidates: Candidate[]): Rule | undefined {
    const resultOf = (winner?: Candidate): Rule | undefined => (winner?.follower ? undefined : winner?.rule);
    if (this.depth >= DEEPEST_TRIAL) return resultOf(candidates[0]);
    let furthest = { candidate: candidates[0], lines: 0 };
    for (const candidate of candidates) {
      // Every bad record would pass for the start of another group, if any line will do for that.
      if (candidate.follower?.isRepetition && candidate.rule.takesAnyLine && candidate.strength === 0) continue;
      const trial = this.trial(candidate);
      if (this.fits(candidate, trial)) return resultOf(this.claimantOfEnd(candidate, trial, candidates) ?? candidate);
      if (!trial.fits && trial.lines > furthest.lines) furthest = { candidate, lines: trial.lines };
    }
    const isTooEarly = (it?: Candidate): boolean =>
      it?.follower?.ends === "must" &&
      isOneLine(it.rule) &&
      !this.isEnd(it.rule, it.rule.stops.find(this.cursor.text, it.start));
    return resultOf(isTooEarly(furthest.candidate) ? candidates.find(({ follower }) => !follower) : furthest.candidate);
  }

  /**
   * A repeating record leaves the last text to a required one that has the same shape. One that any line would fit does
   * not get a line that fits better, or a file that was cut off would lose its last record to it.
   */
  private claimantOfEnd(winner: Candidate, { end }: Trial, candidates: Candidate[]): Candidate | undefined {
    if (winner.follower) return undefined;
    return candidates.find((candidate) => {
      const { follower, rule, strength } = candidate;
      if (!follower?.ends || strength < winner.strength || (rule.takesAnyLine && !winner.rule.takesAnyLine))
        return false;
      if (winner.rule.inner.isLine && rule.inner.isLine && !this.isEnd(rule, end)) return false;
      const trial = this.trial(candidate);
      return trial.fits && this.isEnd(rule, trial.end);
    });
  }

  private fits({ follower, rule }: Candidate, { fits, isComplete, end }: Trial): boolean {
    return fits && (follower?.ends !== "must" || !isComplete || this.isEnd(rule, end));
  }

  /** Whether nothing more can follow in the record that `rule` stands in. */
  private isEnd({ scope: { delimiter, outer } }: Rule, at: number): boolean {
    const { text, contentEnd } = this.cursor;
    return at >= contentEnd || outer.endAt(text, at) > (delimiter?.endAt(text, at) ?? -1);
  }

  private trial({ rule, start }: Candidate): Trial {
    this.depth++;
    const trial = this.tryRule(rule, start);
    this.depth--;
    if (trial.end - start > LONG_TRIAL) this.longTrials += trial.end - start;
    if (this.longTrials <= MAX_PASSES * this.cursor.text.length) return trial;
    throw malformed("The schema's records cannot be told apart in this file in reasonable time. Give them tags.");
  }
}
