// A partial deploy restarts the nodes that name a changed broker, but not those that name it by a variable, as in a
// subflow. They would refuse every message from then on, so the broker stops them, and the deploy starts them again.
import type { Flow, Node, NodeRed } from "../../wires/node-red.js";

/** Node-RED's own way to stop some of a tab's nodes. A tab that is started makes whichever nodes it lacks. */
type Tab = Flow & { stop?(ids: string[]): Promise<unknown> };

const dependentsByBroker = new WeakMap<Node, Set<Node>>();

/** A subflow instance is started only as a whole. */
async function stopOnItsTab(dependent: Node): Promise<void> {
  let { id, _flow: flow } = dependent;
  for (; flow?.node; flow = flow.parent) id = flow.node.id;
  await (flow as Tab | undefined)?.stop?.([id]);
}

/** Has a broker node stop the nodes that use it when it closes. */
export function stopDependentsOnClose(broker: Node): void {
  const dependents = new Set<Node>();
  dependentsByBroker.set(broker, dependents);
  // Node-RED has begun to close every other node by now, and a tab passes over a node that it has stopped.
  broker.on("close", (done) => void Promise.allSettled([...dependents].map(stopOnItsTab)).finally(done));
}

export function addDependent(RED: NodeRed, dependent: Node, brokerId: string): void {
  const broker = RED.nodes.getNode(brokerId);
  const dependents = broker && dependentsByBroker.get(broker);
  if (!dependents) return;
  dependents.add(dependent);
  dependent.on("close", (done) => {
    dependents.delete(dependent);
    done();
  });
}
