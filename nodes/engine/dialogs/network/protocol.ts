// What brokers say to each other, as docs/protocol.md describes it.
import type { DialogError, Ending } from "../../../model/dialog.js";
import type { Properties } from "../../../model/message.js";
import type { Lineage } from "../../message/lineage.js";
import type { Role } from "../endpoints/endpoint.js";

/** One message, as it travels. */
export interface Parcel extends Lineage {
  id: string;
  trace: string;
  type?: string;
  properties: Properties;
  context?: Record<string, unknown>;
  body: Buffer;
}

export interface DialogHeader {
  sender: Role;
  fromService: string;
  contract: string;
  /** The sequence number of the first parcel. */
  first: number;
  /** The target may not know the dialog yet. */
  opens: boolean;
  /** What is left of the lifetime. It is in milliseconds and no date, since two brokers' clocks need not agree. */
  lifeLeft?: number;
  /** The sender's side ends after these parcels. */
  ending?: Ending;
}

/** The next messages of one dialog or, without `dialog`, of one lane of a send port. */
export interface Envelope {
  id: string;
  service: string;
  instance?: string;
  /** The instances that it has left, its origin first. */
  via: string[];
  /** The instances that a reply has still to be handed to. */
  path?: string[];
  parcels: Parcel[];
  dialog?: DialogHeader;
  /** The parcels are to arrive as one message, with an array of their payloads. */
  batch?: boolean;
}

/** The first `count` parcels are stored. The rest never will be: because of `error`, or else because that side has ended. */
export interface Stored {
  is: "stored";
  instance: string;
  count: number;
  error?: DialogError;
}

/** Nothing is known to be stored, so the sender keeps the messages and sends them again. */
export interface Kept {
  is: "kept";
  why: string;
}

/** A broker's response to one envelope. */
export type Acknowledgement = Stored | Kept;

/** `principal` asks a mirror whether it is the one in use. `wake` asks a broker to send again what it has kept. */
export type Request = { is: "deliver"; envelopes: Envelope[] } | { is: "principal" } | { is: "wake" };

export const kept = (why: string): Kept => ({ is: "kept", why });
