// Where a part stands in its file. The place is stored with a bad part, and so is all that is known of it when it is resubmitted.
import { isOneLine, namesOf, type Rule } from "../rules.js";

export class Places {
  /** Text with no tag does not show which kind of part it is, so its place has to. */
  private readonly namesKinds: boolean;

  /** `kinds` are the rules that the split selects. */
  constructor(readonly kinds: Rule[]) {
    this.namesKinds = kinds.length > 1 && kinds.some(({ isUntagged }) => isUntagged);
  }

  /** `number` counts the parts of the file. */
  placeOf(rule: Rule, number: number, line: number): string {
    const kind = this.namesKinds ? `, ${namesOf(rule)}` : "";
    const hasOwnLine = isOneLine(rule) && rule.scope.delimiter?.hasLineEnd;
    return hasOwnLine ? `Line ${line}${kind}` : `Document ${number}${kind} (from line ${line})`;
  }

  /** The kinds that a part from this place may be, and the line on which it started. */
  originOf(place = ""): { kinds: Rule[]; line: number } {
    const name = /, (\S+)/.exec(place)?.[1];
    const named = this.kinds.filter((rule) => namesOf(rule) === name);
    // An operator may correct a tag, so each tagged kind stays possible.
    const others = this.kinds.filter((rule) => named.length === 0 || (!rule.isUntagged && !named.includes(rule)));
    return { kinds: [...named, ...others], line: Number(/line (\d+)/i.exec(place)?.[1] ?? 1) };
  }
}
