// Messages come in by the receive port's input, and attempts leave by the send port's first output.
import { outputEncoding } from "../../settings/output-encoding.js";
import { defineSource, defineTransport } from "../spec.js";

export const source = defineSource({ name: "wire", hasInput: true, hasRequests: true });

export const transport = defineTransport({ name: "wire", schema: { encoding: outputEncoding }, hasOutput: true });
