import type { TransportRuntime } from "../runtime.js";
import type { transport } from "./settings.js";

/**
 * There is nothing to open. Without a `Transport`, a send port runs each attempt on the wires from its first output,
 * and an acknowledge node gives the outcome, as reply.ts reads it off the message.
 */
export const runtime: TransportRuntime<typeof transport> = {};
