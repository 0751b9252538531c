// How a message on the wires becomes a new message of a port. In a run it is only staged: it is stored when the run
// succeeds, in the same commit.
import { FaultError, type Fault } from "../../model/failure.js";
import { isOutbound } from "../../model/kinds.js";
import type { Esb, Msg } from "../../model/message.js";
import { decode } from "../../store/codec.js";
import type { Operation } from "../../store/operations.js";
import { encodeBody, encodeStorable } from "../message/body.js";
import { dialogOf } from "../message/dialog-ref.js";
import { derivedId, newId } from "../message/ids.js";
import { lineageOf, type Lineage } from "../message/lineage.js";
import { carriedBy, type Meta } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import { orderOf } from "../port/lanes.js";
import type { TargetBroker, TargetPort } from "../port/target.js";
import type { Run, Staged } from "./run.js";

/** Where a message on the wires comes from. */
export interface Origin {
  /** It is absent if the message belongs to no run. */
  run?: Run;
  /** The stored message that it came of, even if that one's run is over. */
  parent?: { id: string; trace: string };
  lineage: Lineage;
  /** The route that it took. */
  route?: { name: string; retryRule: string };
}

/** The origin of a message that has never been stored. */
export const OUTSIDE: Origin = { lineage: { hops: 0 } };

/** A partial deploy does not stop a node that names its broker by an environment variable, as in a subflow. */
export const LEFT_BEHIND = "was stopped without this node. Do a full deploy";

/** The fault, as one that happened on the route which the message took. */
export const onRouteOf = ({ route }: Origin, fault: Fault): Fault => ({ ...fault, route: route?.name });

/** How many messages a run has made for each port of another broker. */
const madeElsewhere = new WeakMap<Run, Map<string, number>>();

/**
 * Two stores cannot commit together, so a message for another broker is written first, and the run may still be repeated
 * after that. Its id is one that the repeat arrives at again, so that it enters the other store only once.
 */
function idFor(port: TargetPort, run: Run | undefined): string {
  if (!run || run.port.broker === port.broker) return newId();
  if (port.broker.stopped && run.port.broker.running) {
    const description = `${port.label} cannot store messages: its broker ${LEFT_BEHIND}.`;
    throw new FaultError({ reason: "flow-error", description });
  }
  const { nodeId } = port.host;
  const made = madeElsewhere.get(run) ?? new Map<string, number>();
  // A deploy in mid-run makes a new port for the same node. Its name may have passed to another by then.
  const key = `${port.kind} ${nodeId}`;
  const earlier = made.get(key) ?? 0;
  madeElsewhere.set(run, made.set(key, earlier + 1));
  return derivedId(run.subject, port.kind, nodeId, earlier);
}

/** Makes a deep copy. It is wrapped as it is on a message, so that the path of a value that cannot be stored is one that the user knows. */
function snapshotOf(context: Record<string, unknown>): Record<string, unknown> {
  return decode<{ esb: Esb }>(encodeStorable({ esb: { context } })).esb.context;
}

/** A snapshot of a message as it reaches a port. @throws FaultError if it cannot be stored */
export function newMessageOf(
  port: TargetPort,
  msg: Msg,
  { run, parent, lineage, route }: Origin,
  maxBytes = port.broker.maxBytes,
): NewMessage {
  const id = idFor(port, run);
  const { type, properties, context } = carriedBy(msg.esb);
  const meta = lineageOf(lineage) as Meta;
  meta.hops++;
  meta.type = type;
  meta.properties = properties;
  meta.context = context && snapshotOf(context);
  meta.cause = run?.inherited.cause;
  if (run?.inherited.group) meta.group = run.inherited.group;
  if (msg.esb?.dialog) meta.dialog = dialogOf(msg.esb);
  if (meta.party !== undefined) properties.Party = meta.party;
  else if ("Party" in properties) delete properties.Party;
  if (route) {
    meta.route = route.name;
    if (isOutbound(port) && route.retryRule !== "") meta.retryRule = route.retryRule;
  }
  const body = encodeBody(msg, maxBytes, run?.job.decodedBody);
  return { id, trace: parent?.trace ?? id, parent: parent?.id, meta, body };
}

/** A message that a run has handed to a port. */
export class StagedMessage implements Staged {
  readonly broker: TargetBroker;
  readonly ordered: boolean;
  readonly prepare?: () => Promise<void>;
  committed?: () => void;

  constructor(
    readonly port: TargetPort,
    readonly message: NewMessage,
  ) {
    this.broker = port.broker;
    this.ordered = port.keepsOrder;
    if (port.queue === undefined) this.prepare = () => requireQueue(port);
  }

  /** A deploy has replaced its port with one that keeps order differently, so it may have the wrong lane. */
  get isOutdated(): boolean {
    const { port, broker } = this;
    if (broker.ports.has(port)) return false;
    const successor = [...broker.ports].find(
      ({ kind, host }) => kind === port.kind && host.nodeId === port.host.nodeId,
    );
    return successor !== undefined && orderOf(successor) !== orderOf(port);
  }

  operations(): Operation[] {
    return [insertOf(this.port.queueId, this.message)];
  }
}

/** Waits for a new port to be given its queue. @throws FaultError if the store is unavailable */
export async function requireQueue(port: TargetPort): Promise<void> {
  if (port.queue === undefined) await port.broker.bound();
  if (port.queue !== undefined) return;
  const description = `${port.label} cannot store messages: ${port.broker.problem ?? port.problem ?? "it has stopped"}.`;
  throw new FaultError({ reason: "flow-error", description });
}
