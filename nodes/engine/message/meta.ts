import type { Ending } from "../../model/dialog.js";
import type { Failure, RouteMiss } from "../../model/failure.js";
import { isRecord, type DialogRef, type Esb, type Properties } from "../../model/message.js";
import { decode } from "../../store/codec.js";
import type { Queue } from "../broker/catalogue.js";
import type { RetryFields } from "../failure/next-step.js";
import type { CallerFields } from "./caller.js";

export type Level = "dead-letter" | "error";

/** What a message hands down to all that comes of it. The engine keeps it, so no flow can change it. */
export interface Lineage {
  party?: string;
  /** How many ports it has passed through. */
  hops: number;
  /** For an error message: the level of the node that it was published to. */
  level?: Level;
  /** For an error message: the key of the queue where the first failure happened. */
  failedAt?: string;
  /** For an error message about an undecrypted body: the key that a send port must hold to take it. */
  sealedFor?: string;
  /** It came of a notice, and so raises none. */
  fromNotice?: boolean;
}

/** All that the engine stores about a message besides its body. */
export interface Meta extends Lineage, CallerFields, RetryFields {
  type?: string;
  /** Those that it had when its port took it in. */
  properties: Properties;
  /** Those that the port's pipeline added on its last run. */
  promoted?: Properties;
  context?: Record<string, unknown>;
  /** The failure that an error message or a NACK is about. */
  cause?: Failure;
  outcome?: "ack" | "nack";
  route?: string;
  /** A split document that has still to be validated (`part`) or has been (`valid-part`); or `past` the pipeline. */
  stage?: "part" | "valid-part" | "past";
  /** For a split document that was bad: where it stood in its interchange. */
  place?: string;
  unauthenticated?: boolean;
  /** The de-duplication key that it holds; empty if it was checked and holds none. */
  dedupeKey?: string;
  /** The batch in which it has gone out, and goes again. */
  batch?: { id: string; size: number; index?: number };
  /** The queue keys of the send ports that gave it up to their backup, and still owe a result. */
  primaries?: string[];
  notResumable?: boolean;
  /** It was rejected outside any run, so it has no port to go back to. */
  portless?: boolean;
  resubmittedAs?: string;
  /** For a routing failure report. */
  routes?: RouteMiss[];
  /** The dialog that it belongs to, or that it came of. */
  dialog?: DialogRef;
  /** At a service: its lane and lock, which its parts and copies take too. */
  turn?: { lane: string; lock?: string };
  /** In the transmission queue: it stands for the end of its side. */
  ending?: Ending;
  /** An Error that has let the rest of its dialog go first. */
  yielded?: boolean;
  /** What was stored cannot be read, and this stands in for it. */
  damaged?: boolean;
}

/** Never throws: a message that the store has damaged must still be able to fail, and to be listed. */
export function decodeMeta(bytes: Uint8Array): Meta {
  try {
    const meta = decode<Meta>(bytes);
    if (typeof meta.hops === "number" && isRecord(meta.properties)) return meta;
  } catch {
    // Bytes that decode to something else are no better.
  }
  return { hops: 1, properties: {}, damaged: true };
}

export function lineageOf({ party, hops, level, failedAt, sealedFor, fromNotice }: Lineage): Lineage {
  return { party, hops, level, failedAt, sealedFor, fromNotice };
}

/** The dialog of a result or an error message: that of the message it is about, but it is no system message itself. */
export const inheritedDialog = ({ dialog }: Meta): Meta["dialog"] => dialog && { ...dialog, system: undefined };

export const propertiesOf = (meta: Meta): Properties => ({ ...meta.properties, ...meta.promoted });

/** The message starts afresh: at its own port, or as a newcomer at `to`. */
export function restarted(meta: Meta, to: Queue | undefined): Meta {
  const fresh: Meta = { ...meta, hops: 1, caller: undefined, batch: undefined, primaries: undefined };
  if (!to) return fresh;
  const properties = { ...propertiesOf(meta), ...(to.kind === "send" ? {} : { ReceivePortName: to.name }) };
  const left = {
    promoted: undefined,
    stage: undefined,
    place: undefined,
    retryRule: undefined,
    dedupeKey: undefined,
    portless: undefined,
    turn: undefined,
    ending: undefined,
  };
  return { ...fresh, ...left, properties };
}

/** The part of `msg.esb` that a flow may change and that goes on with the message. */
export function carriedBy(esb: Partial<Esb> | undefined): Pick<Meta, "type" | "properties" | "context"> {
  const context = esb?.context;
  return {
    type: typeof esb?.type === "string" ? esb.type : undefined,
    properties: isRecord(esb?.properties) ? { ...esb.properties } : {},
    context: isRecord(context) && Object.keys(context).length > 0 ? context : undefined,
  };
}

/** A message keeps its dialog through other ports, so that a later run can answer on it. */
export function dialogOf(esb: Partial<Esb> | undefined): DialogRef | undefined {
  if (typeof esb?.dialog?.handle !== "string") return undefined;
  const { handle, id, group, service, farService, contract } = esb.dialog;
  return { handle, id, group, service, farService, contract };
}

const LONGEST_TERM = 100;

/** A search ignores case. No database's text holds a NUL. */
export const termOf = (text: string): string =>
  text.trim().slice(0, LONGEST_TERM).toLowerCase().toWellFormed().replaceAll("\0", "\uFFFD");

/** These are the same for all of a port's messages, which the port itself finds. */
const isUnsearched = (name: string): boolean =>
  name === "ReceivePortName" || name === "InboundTransportLocation" || name.startsWith("ErrorReport.");

/** The words that find a message: its dialog's handle, its promoted values, and an error message's former ones. */
export function termsOf(meta: Meta): string[] {
  const terms: string[] = meta.dialog ? [termOf(meta.dialog.handle)] : [];
  for (const values of [meta.properties, meta.promoted, meta.level && meta.context]) {
    for (const name in values) {
      if (isUnsearched(name)) continue;
      const value = values[name];
      if (typeof value !== "object") terms.push(termOf(String(value)));
      else if (value instanceof Date && !Number.isNaN(value.getTime())) terms.push(value.toISOString().slice(0, 10));
    }
  }
  return terms;
}
