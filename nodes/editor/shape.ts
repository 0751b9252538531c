// A node's input and outputs, where they depend on its settings.
import type { Schema } from "../settings/fields.js";
import { same, type Dialog } from "./controls/control.js";
import type { EditorNode, Raw } from "./red.js";
import { settingsOf, type NodeSpec, type Output } from "./spec.js";

/**
 * Node-RED gives a node without `outputs` its type's count and cuts the wires beyond it. So a type whose outputs vary
 * declares this many, and `completeShape` puts the real number in its place.
 */
export const UNCOUNTED = 1000;

export function outputsOf<S extends Schema>(spec: NodeSpec<S>, raw: Raw, dialog?: Dialog): Output[] {
  return spec.canvas?.outputs(settingsOf(spec, raw), raw, (list) => dialog?.widget(list)?.origins?.()) ?? [];
}

export function inputsOf<S extends Schema>(spec: NodeSpec<S>, raw: Raw): number {
  return spec.canvas?.hasInput?.(settingsOf(spec, raw)) === false ? 0 : 1;
}

/** Completes a node from a flow file that left out `inputs` or `outputs`. */
export function completeShape<S extends Schema>(spec: NodeSpec<S>, node: EditorNode): void {
  // This is part of loading the node, not an edit, so a locked tab needs it too.
  const loaded = node.__node__ ?? node;
  if (node.outputs === UNCOUNTED) loaded.outputs = Math.max(outputsOf(spec, node).length, node.wires?.length ?? 0);
  if (inputsOf(spec, node) === 0) loaded.inputs = 0;
}

/** Fills the hidden inputs from which Node-RED, on Done, resizes the node and moves its wires. */
export function reshape<S extends Schema>(spec: NodeSpec<S>, dialog: Dialog, draft: EditorNode): void {
  const { node } = dialog;
  if (spec.canvas?.hasInput) {
    const inputs = inputsOf(spec, draft);
    $("#node-input-inputs").val(inputs === inputsOf(spec, node) ? node.inputs : inputs);
  }
  if (!spec.canvas?.outputsVary) return;
  const before = outputsOf(spec, node).map(({ key }) => key);
  const after = outputsOf(spec, draft, dialog).map(({ key }) => key);
  // Node-RED takes a map from each output's old index to its new one. -1 removes an output, and a key that is
  // not a number adds one.
  const moves = [
    ...before.map((key, index) => [index, after.indexOf(key)]),
    ...after.flatMap((key, index) => (before.includes(key) ? [] : [[`new${index}`, index]])),
  ];
  const unmoved = Math.max(node.outputs, after.length);
  $("#node-input-outputs").val(same(before, after) ? unmoved : JSON.stringify(Object.fromEntries(moves)));
}
