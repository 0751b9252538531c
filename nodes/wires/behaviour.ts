// The columns of the table of node types, and what a guard can do.
import type { Reach } from "../engine/run/run.js";
import type { Fault } from "../model/failure.js";
import type { RunTraits } from "../model/kinds.js";
import type { Msg } from "../model/message.js";
import type { Graph } from "./graph.js";
import type { Node, NodeConfig, NodeRed, Outputs, Status } from "./node-red.js";
import type { TcpPeers } from "./tcp-peers.js";
import type { Branch, Stay, Visit } from "./trail.js";

/** How a node treats a message. With none of these, it passes on each message that it gets, or raises an error. */
export interface Behaviour extends RunTraits {
  /** It may send fewer messages than it gets, and lose nothing. */
  givesFewer?: boolean;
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
  /** What it has to be connected to. */
  peer?: string;
  /** It writes its own result over the failure that an earlier node reported on the message. */
  overwritesFailure?: boolean;
  /** What it does to a message is the flow's own decision, such as to clear a failure. */
  edits?: boolean;
  /** It may answer with a new object, which belongs to no run. That is assumed of any type that is not in the table. */
  maySendStrays?: boolean;
  /** It only copies values about, so a failure that it puts on a message is the flow's own label. */
  labels?: boolean;
  /** Whether the message only tells the node to start afresh, and is not meant to be sent on. */
  isReset?(msg: Msg): boolean;
  /** What the parts that it puts into one message have in common. */
  sequenceOf?(msg: Msg): unknown;
  /** The `msg` paths from which it takes its address. */
  addressPaths?(config: NodeConfig): string[];
  /** What a port that leads to it should say. */
  warnings?: Reach["warnings"];
  /** What to do when it has not finished with a message, has lost one, or cannot confirm a delivery. */
  advice?: { holding?: string; losing?: string; confirming?: string };
  guard?(watched: Watched): Guard;
}

/** Makes up for what one node does not tell Node-RED. Each member is called at the event that it is named for. */
export interface Guard {
  /** The message waits a moment for this, and then fails. */
  isConnected?(visit: Visit): boolean;
  /** Messages that have the same line go in one at a time. */
  lineOf?(msg: Msg): string | undefined;
  /** A run's message is about to go in. A fault keeps it out. */
  admit?(visit: Visit): Fault | undefined;
  /** A message of no run goes in. */
  outsider?(msg: Msg): void;
  /** Called for outputs with no wire as well. False keeps the messages back. */
  sent?(outputs: Outputs): boolean | void;
  warned?(text: string): void;
  raised?(): void;
  statusChanged?(status: Status): void;
}

/** What a guard is given. */
export interface Watched {
  readonly node: Node;
  readonly util: NodeRed["util"];
  readonly graph: Graph;
  readonly tcpPeers: TcpPeers;
  /** Those of all open runs, the oldest run first. */
  visits(): Visit[];
  /** The open visit of this very object. */
  visitOf(msg: Msg): Visit | undefined;
  /** The run of a message that the node sends. */
  placeOf(msg: Msg): { branch: Branch; stay: Stay } | undefined;
  /** Whether the run has nothing but this node to show for a delivery. */
  isReliedOn(visit: Visit): boolean;
  /** A failure of this node. `happened` follows the node's name in the description. */
  fault(branch: Branch, happened: string, more?: Partial<Fault>): Fault;
  fail(visit: Visit, happened: string, more?: Partial<Fault>): void;
  /** Fails the visit, and has its port try again as soon as the node is connected. */
  disconnected(visit: Visit): void;
}
