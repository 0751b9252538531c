import { types } from "node:util";
import type { Msg } from "../model/message.js";
import type { Evaluate } from "../pipeline/host.js";
import type { PipelineHost, TransformHost } from "../pipeline/index.js";
import { memberOfBytes } from "../pipeline/inside-bytes.js";
import { checkedFunctions, FUNCTIONS_TO_CHECK, HeapWatch, type Environment } from "../pipeline/jsonata/memory.js";
import { sliceIsSpent, nextSlice } from "../pipeline/time-slice.js";
import type { JsonataExpression, Node, NodeRed } from "../wires/node-red.js";
import { userDirOf } from "./context.js";
import type { Syntax } from "../settings/rules.js";

/** JSONata awaits the function of this name before each step. Older versions use the string. */
const BEFORE_STEP = ["__evaluate_entry", Symbol.for("jsonata.__evaluate_entry")];

interface Assignable extends JsonataExpression {
  assign(name: string | symbol, value: unknown): void;
  evaluate(input: unknown, bindings?: object): Promise<unknown>;
}

/** Hides a JSONata result from Node-RED, which would walk all of it without a pause, but leaves class instances alone. */
class Boxed {
  constructor(readonly value: unknown) {}
}

/** Gives the objects that JSONata builds a prototype, which other nodes expect. Unlike Node-RED, it pauses as it goes. */
async function makeOrdinary(result: unknown, watch: HeapWatch): Promise<void> {
  // A set's iterator also visits what is added on the way, and each object once.
  const found = new Set([result]);
  for (const value of found) {
    if (typeof value !== "object" || value === null) continue;
    if (sliceIsSpent()) watch.check();
    while (sliceIsSpent()) await nextSlice();
    if (Object.getPrototypeOf(value) === null) Object.setPrototypeOf(value, Object.prototype);
    if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) continue;
    for (const child of Object.values(value)) if (typeof child === "object") found.add(child);
  }
}

/** Node-RED's own JSONata and property paths, as `node` sees them. `signal` ends an expression that is under way. */
export function flowHost(RED: NodeRed, node: Node, signal?: AbortSignal): Pick<PipelineHost, "jsonata" | "property"> {
  const paths = new Map<string, unknown[]>();

  function beforeStep(_step: unknown, _input: unknown, environment: Environment): Promise<void> | undefined {
    signal?.throwIfAborted();
    if (!sliceIsSpent()) return undefined;
    HeapWatch.of(environment)?.check();
    return nextSlice();
  }

  function follow(msg: Msg, steps: unknown[]): unknown {
    let value: unknown = msg;
    for (const step of steps) {
      if (value === undefined || value === null) return undefined;
      // A step such as [msg.topic] is a path of its own.
      const key = Array.isArray(step) ? follow(msg, step.slice(1)) : step;
      if (value === msg.payload && types.isUint8Array(value)) value = memberOfBytes(msg, value, String(key));
      else value = (value as Record<string, unknown>)[key as string];
    }
    return value;
  }

  return {
    jsonata(source) {
      const expression = RED.util.prepareJSONataExpression(source, node) as Assignable;
      // JSONata waits only on microtasks, so a long expression would otherwise hold up every other flow.
      for (const name of BEFORE_STEP) expression.assign(name, beforeStep);
      const builtIns = (RED.util.prepareJSONataExpression(FUNCTIONS_TO_CHECK, node) as Assignable).evaluate({});
      const checked = builtIns.then((found) => {
        for (const [name, value] of Object.entries(checkedFunctions(found))) expression.assign(name, value);
      });
      const run: Evaluate = async (input, variables) => {
        await checked;
        const watch = new HeapWatch();
        const evaluate: Assignable["evaluate"] = async (context, bindings) =>
          new Boxed(
            await expression.evaluate(variables ? input : context, { ...bindings, ...variables, ...watch.bindings }),
          );
        const boxing = { ...expression, evaluate };
        const { value } = await new Promise<Boxed>((resolve, reject) => {
          RED.util.evaluateJSONataExpression(boxing, input, (error, result) =>
            error ? reject(error) : resolve(result as Boxed),
          );
        });
        if (typeof value === "object") await makeOrdinary(value, watch);
        return value;
      };
      return Object.assign(run, { tree: expression.ast() });
    },
    property(msg, path) {
      let steps = paths.get(path);
      if (!steps) paths.set(path, (steps = RED.util.normalisePropertyExpression(path)));
      return follow(msg, steps);
    },
  };
}

export const syntaxOf = (RED: NodeRed, node: Node): Syntax => ({
  path: (text) => RED.util.normalisePropertyExpression(text),
  jsonata: (text) => RED.util.prepareJSONataExpression(text, node),
});

/** All that a transform needs from Node-RED. */
export function transformHost(RED: NodeRed, node: Node, signal?: AbortSignal): TransformHost {
  const { jsonata, property } = flowHost(RED, node, signal);
  return {
    userDir: userDirOf(RED),
    jsonata,
    parameter({ type, value }) {
      if (type === "jsonata") return jsonata(value);
      if (type === "num" && (value.trim() === "" || Number.isNaN(Number(value)))) throw new Error("it is not a number");
      if (type === "msg") {
        property({}, value);
        return async (msg) => property(msg, value);
      }
      return (msg) =>
        new Promise((resolve, reject) => {
          RED.util.evaluateNodeProperty(value, type, node, msg, (error, result) =>
            error ? reject(error) : resolve(result),
          );
        });
    },
  };
}
