// Answers a map's calls of extension functions while it runs.
import { FaultError, messageOf } from "../../../../model/failure.js";
import { failure } from "../../../faults.js";
import type { MapFunction } from "../settings.js";
import type { ValueType } from "./declarations.js";
import { formatDouble, parseDouble, roundHalfToEven } from "./dotnet/numbers.js";
import type { Linked } from "./link.js";
import { compileFunctions, type Argument, type CallStandard, type Outcome, type Sandbox } from "./sandbox.js";
import { STANDARD, type Accumulators, type Value } from "./standard.js";

export interface ScriptSpec {
  /** The map calls each by its index. */
  linked: Linked[];
  /** As `prepareFunctions` gives them. */
  functions: MapFunction[];
}

/** The calls for one message, which share its state. */
export interface Calls {
  call(index: number, ...args: Argument[]): Value;
  /** Saxon puts an error of its own in the place of the one that a function throws, so that one is kept here. */
  failure?: FaultError;
}

const asText = (value: Argument): string => (typeof value === "number" ? formatDouble(value) : String(value));

/** Each gives nothing for a value that a function of that .NET type could not have returned. */
const RESULTS: Record<ValueType, (value: Value | null) => Value | undefined> = {
  string: (value) => asText(value ?? ""),
  number: (value) => (typeof value === "number" ? value : parseDouble(String(value))),
  integer(value) {
    const number = RESULTS.number(value);
    return Number.isInteger(number) ? number : undefined;
  },
  boolean: (value) => (/^(true|false)$/.test(String(value)) ? String(value) === "true" : undefined),
  nodes: (value) => value ?? "",
  void: () => "",
  any: (value) => value ?? "",
};

const EXPECTED: Partial<Record<ValueType, string>> = {
  string: "text",
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
};

const failed = (name: string, how: string, detail?: string): FaultError =>
  failure("transform", `The map's function ${name} ${how}.`, detail);

/** Microsoft's processor rounds a number for an `int`, and stops the map if there is none. */
function argumentsFor({ name, parameters }: Linked, args: Argument[]): Argument[] {
  return args.map((value, index) => {
    if (parameters[index] !== "integer") return value;
    if (Number.isFinite(value)) return roundHalfToEven(Number(value));
    throw failed(name, `takes a number as its argument ${index + 1}, and got none`);
  });
}

function resultOf({ name, result }: Linked, outcome: Outcome): Value {
  if ("threw" in outcome) throw failed(name, "threw an error", outcome.threw);
  if ("exceeded" in outcome) throw failed(name, `was stopped after ${outcome.exceeded}`);
  if (result === "void") return "";
  const mustGive = `must give ${EXPECTED[result] ?? "text, a number or a boolean"}`;
  if ("gave" in outcome) {
    // Where the map does not declare the function, it may well be one that gives nothing.
    if (outcome.gave === "undefined" && result === "any") return "";
    throw failed(
      name,
      `${mustGive}, but gave ${outcome.gave === "undefined" ? "nothing" : `a JavaScript ${outcome.gave}`}`,
    );
  }
  const isNonsense = typeof outcome.value === "number" && !Number.isFinite(outcome.value);
  const value = isNonsense ? undefined : RESULTS[result](outcome.value);
  if (value === undefined) throw failed(name, `${mustGive}, but gave something else`, `It gave ${outcome.value}`);
  return value;
}

/** Gives the function that starts the calls for one message. */
export function openCalls({ linked, functions }: ScriptSpec): () => Calls {
  const openSandbox = compileFunctions(functions, [...STANDARD.keys()]);
  return () => {
    const accumulators: Accumulators = new Map();
    const callStandard: CallStandard = (name, ...args) => STANDARD.get(name)!.run(args.map(asText), accumulators);
    let sandbox: Sandbox | undefined;
    const calls: Calls = {
      call(index, ...args) {
        const called = linked[index]!;
        try {
          if (called.entry === undefined) return callStandard(called.name, ...args.map(asText));
          sandbox ??= openSandbox(callStandard);
          return resultOf(called, sandbox(called.entry, argumentsFor(called, args)));
        } catch (error) {
          calls.failure = error instanceof FaultError ? error : failed(called.name, "failed", messageOf(error));
          throw calls.failure;
        }
      },
    };
    return calls;
  };
}
