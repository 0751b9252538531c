// JSONata runs on the main thread, and what an expression will build cannot be told beforehand. So the heap is watched
// between its steps, and the functions that can fill it in one step are checked before they run.
import { COST, heapIsFull, needsTooMuchMemory } from "../../model/heap.js";
import { checkRoomForJson } from "../../model/json-size.js";
import { MIB } from "../../model/message.js";
import { occurrences } from "../text.js";

const SUBJECT = "The JSONata expression";
/** No expression can spell this name. */
const WATCH = "heap watch";
/** An evaluation that has been paused fewer times than this is not to blame for a full heap. */
const INNOCENT_PAUSES = 2;

/** Watches one evaluation. */
export class HeapWatch {
  private pauses = 0;
  private stopped = false;

  /** To be bound, so that `of` finds it. */
  get bindings(): Record<string, unknown> {
    return { [WATCH]: this };
  }

  static of(environment: Environment): HeapWatch | undefined {
    return environment.lookup(WATCH) as HeapWatch | undefined;
  }

  /** Called before each pause. Branches that run side by side all stop once one has. @throws FaultError */
  check(): void {
    this.stopped ||= ++this.pauses > INNOCENT_PAUSES && heapIsFull();
    if (this.stopped) throw needsTooMuchMemory("transform", SUBJECT);
  }
}

export interface Environment {
  lookup(name: string): unknown;
}

function need(bytes: number): void {
  if (bytes > MIB && heapIsFull(bytes)) throw needsTooMuchMemory("transform", SUBJECT);
}

const lengthOf = (value: unknown): number => (typeof value === "string" || Array.isArray(value) ? value.length : 0);
/** A list that grows is copied into one half as long again. */
const GROWING_SLOT = 2.5 * COST.slot;
const asCharacters = (text: unknown): void => need(lengthOf(text) * GROWING_SLOT);

const CHECKS: Record<string, (...given: unknown[]) => void> = {
  string: (value) => typeof value === "object" && checkRoomForJson(value, "transform", "A value in the expression"),
  length: asCharacters,
  substring: asCharacters,
  pad: (text, width, filler) => need(lengthOf(text) * GROWING_SLOT + Math.abs(Number(width)) * (lengthOf(filler) || 1)),
  append: (first, second) => need((lengthOf(first) + lengthOf(second)) * COST.slot),
  join(texts, separator) {
    if (Array.isArray(texts)) need(texts.reduce((sum: number, text) => sum + lengthOf(text) + lengthOf(separator), 0));
  },
  split(text, separator) {
    if (typeof text !== "string" || typeof separator !== "string") return;
    need(separator === "" ? text.length * COST.slot : occurrences(text, separator) * 2 * COST.text);
  },
};

interface BuiltIn {
  implementation(...given: unknown[]): unknown;
}

/** An expression that gives the functions for `checkedFunctions`. */
export const FUNCTIONS_TO_CHECK = `[${Object.keys(CHECKS).map((name) => `$${name}`)}]`;

/** JSONata's own functions by name, each with its check before it. */
export function checkedFunctions(builtIns: unknown): Record<string, BuiltIn> {
  const entries = Object.entries(CHECKS).map(([name, check], index) => {
    const builtIn = (builtIns as BuiltIn[])[index] as BuiltIn;
    const original = builtIn.implementation;
    function implementation(this: unknown, ...given: unknown[]): unknown {
      check(...given);
      return original.apply(this, given);
    }
    // JSONata reads a function's parameters from its length and from its source.
    Object.defineProperties(implementation, {
      length: { value: original.length },
      toString: { value: () => original.toString() },
    });
    return [name, { ...builtIn, implementation }] as const;
  });
  return Object.fromEntries(entries);
}
