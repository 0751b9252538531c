// Runs the node's `functions`. Each message gets a JavaScript context of its own, so that nothing is left for the next.
import { createContext, Script } from "node:vm";
import type { MapFunction } from "../settings.js";
import type { Value } from "./standard.js";

/** An endless loop is stopped by its count, long before it could fill the memory. The time limit is for all else. */
const MOST_TURNS = 10_000_000;
const LONGEST_CALL_SECONDS = 5;

export type Argument = Value | string[];

/** A value that is no text, number, boolean or null is told by its `typeof` alone. */
export type Outcome = { value: Value | null } | { gave: string } | { threw: string } | { exceeded: string };

export type CallStandard = (name: string, ...args: Value[]) => Value;
type Maker = (countTurn: () => void) => (...args: unknown[]) => unknown;

/**
 * This runs inside the context, from its text, so it can use nothing else of this file. It gives the function by which
 * a call is announced; the global `esbRun` then makes that call, under the time limit.
 */
function setUp(makers: [string, Maker][], standardNames: string[], callStandard: CallStandard, mostTurns: number) {
  let turns = 0;
  let next: { name: string; args: unknown[] };
  const countTurn = (): void => {
    if (++turns > mostTurns) throw new RangeError("A loop does not end.");
  };
  const own = new Map<string, (...args: unknown[]) => unknown>();
  for (const [name, make] of makers) {
    let made: ReturnType<Maker> | undefined;
    own.set(name, (...args) => (made ??= make(countTurn))(...args));
  }
  const standard: Record<string, unknown> = {};
  for (const name of standardNames) {
    standard[name] = (...args: unknown[]) => {
      const values = args.map((value) => (typeof value === "number" ? value : String(value ?? "")));
      try {
        return callStandard(name, ...values);
      } catch (error) {
        // An error from outside the context would lead to everything there.
        throw new Error(String(error));
      }
    };
  }

  function outcome(): Outcome {
    try {
      const value = own.get(next.name)?.(...next.args);
      const isPlain = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
      return isPlain || value === null ? { value } : { gave: typeof value };
    } catch (error) {
      return { threw: String(error) };
    }
  }
  function esbRun(): Outcome {
    turns = 0;
    const result = outcome();
    return turns > mostTurns ? { exceeded: `${mostTurns / 1e6} million turns of its loops` } : result;
  }

  // Nothing may run after a call has ended: a rejected promise would end the thread, and another flow's work with it.
  for (const name of ["Promise", "FinalizationRegistry", "Atomics", "WebAssembly"])
    Reflect.deleteProperty(globalThis, name);
  Reflect.deleteProperty(Array, "fromAsync");
  // A size may come from the message, and one huge allocation ends the whole process, not just the thread.
  const limitSize = (owner: object, name: string, sizeOf: (first: unknown) => unknown): void => {
    const checked = (args: unknown[]): unknown[] => {
      if (Number(sizeOf(args[0])) > mostTurns) throw new RangeError(`The size for ${name}() is over ${mostTurns}.`);
      return args;
    };
    const limited = new Proxy(Reflect.get(owner, name), {
      apply: (builtIn, self, args) => Reflect.apply(builtIn, self, checked(args)),
      construct: (builtIn, args, made) => Reflect.construct(builtIn, checked(args), made),
    });
    Reflect.set(owner, name, limited);
  };
  for (const name of ["repeat", "padStart", "padEnd"]) limitSize(String.prototype, name, (size) => size);
  limitSize(Array, "from", (items) => Object(items).length);
  limitSize(globalThis, "Array", (size) => typeof size === "number" && size);
  for (const [name, call] of own) if (!(name in globalThis)) Reflect.set(globalThis, name, call);
  Object.assign(globalThis, { state: {}, standard, esbRun });
  return (name: string, args: Argument[]): void => {
    next = { name, args: Array.from(args, (value) => (typeof value === "object" ? Array.from(value) : value)) };
  };
}

const SET_UP = new Script(`(${setUp.toString()})`);
const RUN = new Script("esbRun()");

export type Sandbox = (name: string, args: Argument[]) => Outcome;

/** Compiles the functions that `prepareFunctions` gave, and gives what opens a sandbox for one message. */
export function compileFunctions(
  functions: MapFunction[],
  standardNames: string[],
  longestSeconds = LONGEST_CALL_SECONDS,
): (callStandard: CallStandard) => Sandbox {
  const makers = new Script(`[${functions.map(({ name, code }) => `[${JSON.stringify(name)}, ${code}]`).join()}]`);
  return (callStandard) => {
    // With eval() or Function(), a message could choose the code that runs.
    const context = createContext(Object.create(null), { codeGeneration: { strings: false, wasm: false } });
    const inContext: typeof setUp = SET_UP.runInContext(context);
    const announce = inContext(makers.runInContext(context), standardNames, callStandard, MOST_TURNS);
    return (name, args) => {
      announce(name, args);
      try {
        return RUN.runInContext(context, { timeout: longestSeconds * 1000 });
      } catch (error) {
        const timedOut = Object(error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
        return timedOut ? { exceeded: `${longestSeconds} seconds` } : { threw: "What it threw has no text." };
      }
    };
  };
}
