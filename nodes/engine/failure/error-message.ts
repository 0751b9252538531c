import { types } from "node:util";
import { FAILURE_CODES, type Failure, type Fault } from "../../model/failure.js";
import type { Properties } from "../../model/message.js";
import { encode } from "../../store/codec.js";
import { REPORT_QUEUE, type Insert } from "../../store/operations.js";
import { newId } from "../message/ids.js";
import { inheritedDialog, lineageOf, propertiesOf, type Meta } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { Port } from "../port/port.js";
import type { DeadLetter } from "./dead-letter-port.js";

function reportProperties(values: Record<string, Properties[string] | undefined>): Properties {
  const known = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(known.map(([name, value]) => [`ErrorReport.${name}`, value])) as Properties;
}

/** A copy of the failed message, whose promoted properties describe the failure and no longer the content. */
export function errorMessageOf(failed: NewMessage, port: Port, fault: Fault, failure: Failure, to: DeadLetter): Insert {
  const { meta } = failed;
  const former = propertiesOf(meta);
  const inbound = {
    ReceivePortName: former.ReceivePortName,
    InboundTransportLocation: former.InboundTransportLocation,
  };
  const { name: adapter, location } = port.adapter;
  const properties = reportProperties({
    ErrorType: "FailedMessage",
    FailureCode: failure.code,
    FailureCategory: 0,
    FailureTime: new Date(port.broker.clock.wall()),
    FailureMessageID: failed.id,
    FailureInstanceID: failed.trace,
    FailureAdapter: adapter,
    MessageType: meta.type,
    ...(port.kind === "receive" || port.kind === "service" ? inbound : {}),
    ...(port.kind === "send" ? { SendPortName: port.name, OutboundTransportLocation: location } : {}),
    RouteName: fault.route ?? meta.route,
    RoutingFailureReportID: failure.reportId,
  });
  const copy: Meta = {
    ...lineageOf(meta),
    level: to.level,
    failedAt: meta.failedAt ?? port.queue?.key,
    sealedFor: meta.sealedFor ?? port.sealOn(fault),
    type: meta.type,
    cause: failure,
    dialog: inheritedDialog(meta),
    properties,
    context: { ...meta.context, ...former, ...reportProperties({ ...inbound, Description: failure.description }) },
  };
  return insertOf(to.queueId, { id: newId(), trace: failed.trace, parent: failed.id, meta: copy, body: failed.body });
}

/** A flow may have put anything among the properties, even what cannot be stored. */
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
  const entry = { id, trace: failed.trace, parent: failed.id, meta, body: encode({}) };
  const reason = "routing-report";
  return {
    ...insertOf(REPORT_QUEUE, entry, "suspended"),
    terms: [],
    failure: { ...failure, reason, code: FAILURE_CODES[reason], reportId: undefined },
  };
}
