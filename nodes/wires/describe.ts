import type { Node } from "./node-red.js";

/** How texts name a node. Ours go by their names in the palette. */
export function describe({ type, name, id }: Pick<Node, "type" | "name" | "id">): string {
  const kind = type.startsWith("esb-") ? type.slice(4).replace("-", " ") : type;
  return `${kind} ${name ? `"${name}"` : `node ${id}`}`;
}
