// The columns of the table in node-types.ts, and the shims that some of its rows have. A visit is one message's stay in
// one node. An end is a node of ours that takes a run's message, such as a port or an acknowledge node.
import type { Downstream } from "../engine/run/run.js";
import type { Fault } from "../model/failure.js";
import type { RunTraits } from "../model/kinds.js";
import type { Msg } from "../model/message.js";
import type { Read } from "./addresses.js";
import type { Node, NodeConfig, NodeRed, Outputs, Status } from "./node-red.js";
import type { TcpPeers } from "./tcp-peers.js";
import type { Branch, RunAtNode, Visit } from "./tracked-run.js";

/** How a node treats a message. With none of these, it passes on each message that it gets, or raises an error. */
export interface Behaviour extends RunTraits {
  /** It may send fewer messages than it gets, and lose nothing. */
  sendsFewer?: boolean;
  /** It puts several messages together into one. */
  combines?: boolean;
  /** It says that it is done while it still has something to send. */
  sendsAfterDone?: boolean;
  /** It passes a message on whenever it has succeeded, so to complete one without that is to have failed. */
  sendsOnSuccess?: boolean;
  /** It hands the message to something outside Node-RED. */
  isDestination?: boolean;
  /** It is not known to be a destination, but what it sends on may well stand for a delivery. */
  mayDeliver?: boolean;
  /** What it has to be connected to, in the words of a failure's description. */
  peer?: string;
  /** It writes its own result over the failure that an earlier node reported on the message. */
  overwritesFailure?: boolean;
  /** What it does to a message is the flow's own decision, such as to clear a failure. */
  edits?: boolean;
  /** It may answer with a new object, which belongs to no run. That is assumed of any type that is not in the table. */
  mayReplyUntracked?: boolean;
  /** It only copies values about, so a failure that it puts on a message is the flow's own label. */
  labels?: boolean;
  /** Whether the message only tells the node to start afresh, and is not meant to be sent on. */
  isReset?(msg: Msg): boolean;
  /** What the parts that it puts into one message have in common. */
  sequenceOf?(msg: Msg): unknown;
  /** All that it reads of a message besides the payload. It must be the same for all members of a batch. */
  address?(config: NodeConfig): Read[];
  /** The warnings that a port shows if its wires lead to this node. */
  warnings?: Downstream["warnings"];
  /** What to do when it has not finished with a message, has lost one, or cannot confirm a delivery. */
  advice?: { holding?: string; losing?: string; confirming?: string };
  shim?(context: ShimContext): Shim;
}

/** Makes up for what one node does not tell Node-RED. Each member is called at the event that it is named for. */
export interface Shim {
  /** While this is false a message waits before the node, and after a moment it fails. */
  isConnected?(visit: Visit): boolean;
  /** Messages that have the same key go into the node one at a time. */
  serialKeyOf?(msg: Msg): string | undefined;
  /** A run's message is about to go in. A fault keeps it out. */
  admit?(visit: Visit): Fault | undefined;
  /** A message that belongs to no run goes in. */
  untrackedInput?(msg: Msg): void;
  /** Called for outputs with no wire as well. False keeps the messages back. */
  sent?(outputs: Outputs): boolean | void;
  warned?(text: string): void;
  raised?(): void;
  statusChanged?(status: Status): void;
}

/** What the deployed wires lead to. A deploy makes a new one. */
export interface Wiring {
  /** Whether a message that the node sends could come to an end of its run. Undefined if a deploy has cut the way. */
  leadsToEnd(node: Node): boolean | undefined;
  /** The node's outputs from which no message can come to an end. */
  sideOutputs(node: Node): number[];
  /** The node as it stands in the flow file. */
  configOf(node: Node): NodeConfig;
}

/** What a shim knows of its node, and can do to the runs that visit it. */
export interface ShimContext {
  readonly node: Node;
  readonly util: NodeRed["util"];
  readonly graph: Wiring;
  readonly tcpPeers: TcpPeers;
  /** The open visits to this node, the oldest run's first. */
  visits(): Visit[];
  /** The open visit of this very message object. */
  visitOf(msg: Msg): Visit | undefined;
  /** The run of a message that the node sends. */
  runOf(msg: Msg): { branch: Branch; atNode: RunAtNode } | undefined;
  /** Whether the run has nothing but this node to show for a delivery. */
  isReliedOn(visit: Visit): boolean;
  /** A failure of this node. `happened` follows the node's name in the description. */
  fault(branch: Branch, happened: string, more?: Partial<Fault>): Fault;
  fail(visit: Visit, happened: string, more?: Partial<Fault>): void;
  /** Fails the visit, and has its port try again as soon as the node is connected. */
  disconnected(visit: Visit): void;
}
