// JSONata runs on the main thread, and what an expression will build cannot be told beforehand. So the heap is watched
// between its steps, and the functions that can fill it in one step are checked before they run.
import { COST, heapIsFull, needsTooMuchMemory } from "../../model/heap.js";
import { checkRoomForJson } from "../../model/json-size.js";
import { MIB } from "../../model/message.js";
import { occurrences } from "../text.js";

const SUBJECT = "The JSONata expression";
/** The name of the variable that holds the watch. It has a space in it, so no expression can refer to it. */
const WATCH = "heap watch";
/** A short evaluation is never stopped for a full heap, since something else has filled it. */
const PAUSES_BEFORE_CHECKING = 2;

/** Stops one evaluation if the heap fills up while it runs. */
export class HeapWatch {
  private pauses = 0;
  private stopped = false;

  /** Give these variables to the evaluation, so that `of` can find the watch from inside it. */
  get bindings(): Record<string, unknown> {
    return { [WATCH]: this };
  }

  static of(environment: Environment): HeapWatch | undefined {
    return environment.lookup(WATCH) as HeapWatch | undefined;
  }

  /** Called before each pause. Branches that run side by side all stop once one has. @throws FaultError */
  check(): void {
    this.stopped ||= ++this.pauses > PAUSES_BEFORE_CHECKING && heapIsFull();
    if (this.stopped) throw needsTooMuchMemory("transform", SUBJECT);
  }
}

export interface Environment {
  lookup(name: string): unknown;
}

function checkRoom(bytes: number): void {
  if (bytes > MIB && heapIsFull(bytes)) throw needsTooMuchMemory("transform", SUBJECT);
}

const lengthOf = (value: unknown): number => (typeof value === "string" || Array.isArray(value) ? value.length : 0);
/** The cost of an item in a growing list, which V8 copies into a list that is half as long again. */
const GROWING_SLOT = 2.5 * COST.slot;
const checkRoomForCharacters = (text: unknown): void => checkRoom(lengthOf(text) * GROWING_SLOT);

const CHECKS: Record<string, (...given: unknown[]) => void> = {
  string: (value) => typeof value === "object" && checkRoomForJson(value, "transform", "A value in the expression"),
  length: checkRoomForCharacters,
  substring: checkRoomForCharacters,
  pad: (text, width, filler) =>
    checkRoom(lengthOf(text) * GROWING_SLOT + Math.abs(Number(width)) * (lengthOf(filler) || 1)),
  append: (first, second) => checkRoom((lengthOf(first) + lengthOf(second)) * COST.slot),
  join(texts, separator) {
    if (Array.isArray(texts))
      checkRoom(texts.reduce((sum: number, text) => sum + lengthOf(text) + lengthOf(separator), 0));
  },
  split(text, separator) {
    if (typeof text !== "string" || typeof separator !== "string") return;
    checkRoom(separator === "" ? text.length * COST.slot : occurrences(text, separator) * 2 * COST.text);
  },
};

interface BuiltIn {
  implementation(...given: unknown[]): unknown;
}

/** A JSONata expression that gives the built-in functions which `checkedFunctions` takes. */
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
