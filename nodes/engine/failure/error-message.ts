// The messages that describe a failure: error messages and routing failure reports. `fail.ts` writes them in the unit
// that records the failure. A dead-letter node is a `FlowPort`, so it claims an error message and runs it down its wires.
import { types } from "node:util";
import type { Clock } from "../../model/clock.js";
import { FAILURE_CODES, type Failure, type Fault } from "../../model/failure.js";
import { QUEUE_KINDS, type PortKind } from "../../model/kinds.js";
import type { Properties } from "../../model/message.js";
import { encode } from "../../store/codec.js";
import { REPORT_QUEUE, type Insert } from "../../store/operations.js";
import type { Queue } from "../broker/catalogue.js";
import { inheritedDialog } from "../message/dialog-ref.js";
import { newId } from "../message/ids.js";
import { lineageOf } from "../message/lineage.js";
import { propertiesOf, type Meta } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { DeadLetterQueue } from "./dead-letters.js";

/** The port at which a message has failed, as its error message describes it. */
export interface FailureSite {
  readonly kind: PortKind;
  readonly name: string;
  readonly queue?: Queue;
  readonly broker: { readonly clock: Clock };
  readonly adapter: { name: string; location?: string };
  /** If a body that fails with this fault is still encrypted, the fingerprint of the key that decrypts it. */
  keyNeededAfter(fault: Fault): string | undefined;
}

/** Puts `ErrorReport.` before each name, and leaves out the values that are undefined. */
function reportProperties(values: Record<string, Properties[string] | undefined>): Properties {
  const known = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(known.map(([name, value]) => [`ErrorReport.${name}`, value])) as Properties;
}

/**
 * An error message is a copy of the failed message, in the queue of a dead-letter node. Its properties describe the
 * failure. Those that described the content move to its context, so that no route takes it for the original.
 */
export function errorMessageOf(
  failed: NewMessage,
  port: FailureSite,
  fault: Fault,
  failure: Failure,
  to: DeadLetterQueue,
): Insert {
  const { meta } = failed;
  const former = propertiesOf(meta);
  const inbound = {
    ReceivePortName: former.ReceivePortName,
    InboundTransportLocation: former.InboundTransportLocation,
  };
  const { name: adapter, location } = port.adapter;
  const { direction } = QUEUE_KINDS[port.kind];
  const properties = reportProperties({
    ErrorType: "FailedMessage",
    FailureCode: failure.code,
    FailureCategory: 0,
    FailureTime: new Date(port.broker.clock.wall()),
    FailureMessageID: failed.id,
    FailureInstanceID: failed.trace,
    FailureAdapter: adapter,
    MessageType: meta.type,
    ...(direction === "inbound" ? inbound : {}),
    ...(direction === "outbound" ? { SendPortName: port.name, OutboundTransportLocation: location } : {}),
    RouteName: fault.route ?? meta.route,
    RoutingFailureReportID: failure.reportId,
  });
  const copy: Meta = {
    ...lineageOf(meta),
    level: to.level,
    failedAt: meta.failedAt ?? port.queue?.key,
    sealedFor: meta.sealedFor ?? port.keyNeededAfter(fault),
    type: meta.type,
    cause: failure,
    group: meta.group,
    dialog: inheritedDialog(meta),
    properties,
    context: { ...meta.context, ...former, ...reportProperties({ ...inbound, Description: failure.description }) },
  };
  return insertOf(to.queueId, { id: newId(), trace: failed.trace, parent: failed.id, meta: copy, body: failed.body });
}

/** Keeps the values that a route can compare. A flow may have put anything among the properties, even what cannot be stored. */
function comparable(properties: Properties): Properties {
  const isComparable = (value: unknown): boolean =>
    ["string", "number", "boolean"].includes(typeof value) || types.isDate(value);
  return Object.fromEntries(Object.entries(properties).filter(([, value]) => isComparable(value)));
}

/** Says, for a message that found no route, what it offered and why each route declined. It has no body. */
export function routingReportOf(failed: NewMessage, fault: Fault, failure: Failure, id: string): Insert {
  const { hops, type, context } = failed.meta;
  const meta: Meta = {
    hops,
    type,
    context,
    properties: comparable(fault.properties ?? propertiesOf(failed.meta)),
    routes: fault.routes ?? [],
    notResumable: true,
  };
  const report = { id, trace: failed.trace, parent: failed.id, meta, body: encode({}) };
  const reason = "routing-report";
  return {
    ...insertOf(REPORT_QUEUE, report, "suspended"),
    terms: [],
    failure: { ...failure, reason, code: FAILURE_CODES[reason], reportId: undefined },
  };
}
