import type { Node } from "./node-red.js";

/** The nodes that cannot work yet, as while a map is compiled. A port that leads to one leaves its messages in the store. */
export class PreparingNodes {
  /** Each node, with what to call when it is ready. */
  private readonly nodes = new Map<Node, Set<() => void>>();

  /** Gives the function to call when the node is ready, or has closed. */
  add(node: Node): () => void {
    this.nodes.set(node, new Set());
    return () => {
      const waiting = this.nodes.get(node) ?? [];
      this.nodes.delete(node);
      for (const wake of waiting) wake();
    };
  }

  /** Whether one of the nodes is not ready. If so, `wake` is called when that one is. */
  waitFor(among: Set<Node>, wake: () => void): boolean {
    if (this.nodes.size === 0) return false;
    for (const [node, waiting] of this.nodes) {
      if (!among.has(node)) continue;
      waiting.add(wake);
      return true;
    }
    return false;
  }
}
