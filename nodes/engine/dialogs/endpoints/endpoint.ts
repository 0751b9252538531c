// A conversation endpoint is one side of a dialog: the initiator's or the target's. This is its state machine, which
// neither reads nor writes.
import type { DialogError, Ending } from "../../../model/dialog.js";
import type { DialogRef, SystemMessage } from "../../../model/message.js";

export type Role = "initiator" | "target";

/** The first four numbers are the ones that Service Broker's users know. */
export const CODES = { contract: -8408, gone: -8462, lifetime: -8489, invalid: -9615, outOfStep: -1, tooLarge: -2 };

export const EXPIRED: DialogError = { code: CODES.lifetime, description: "The dialog's lifetime has ended." };

/** It is stored as JSON, so its members keep their names. */
export interface Endpoint {
  id: string;
  role: Role;
  group: string;
  service: string;
  farService: string;
  contract: string;
  /** The id of its service's queue. */
  queue: number;
  createdAt: number;
  expiresAt?: number;
  farInstance?: string;
  /** `farInstance` has answered, and the dialog goes to no other. */
  pinned?: boolean;
  /** The brokers through which the far side is reached without a route, nearest first; empty if it is in this one. */
  back?: string[];
  /** How many of this side's messages the far side is known to have stored. */
  sent: number;
  received: number;
  /** The id of the timer that is set. */
  timer?: string;
  /** The far side has ended. */
  far?: Ending;
  /** The error with which a broker has given the dialog up. */
  broken?: DialogError;
  /**
   * How this side has ended. It is `ending` until all that it sent has been acknowledged or suspended, and `forgotten`
   * after a cleanup. An endpoint that is `ended` or `forgotten` is kept only for the broker's retention.
   */
  own?: "ending" | "ended" | "forgotten";
}

export const handleOf = (id: string, role: Role): string => `${id}.${role}`;
export const otherRole = (role: Role): Role => (role === "initiator" ? "target" : "initiator");
export const isClosed = ({ own }: Endpoint): boolean => own === "ended" || own === "forgotten";

export function refOf({ id, role, group, service, farService, contract }: Endpoint): DialogRef {
  return { handle: handleOf(id, role), id, group, service, farService, contract };
}

/** Why a broker has given the dialog up, if one has. A lifetime that has ended counts even before its timer fires. */
export function brokerErrorOf({ broken, expiresAt = Infinity }: Endpoint, now: number): DialogError | undefined {
  return broken ?? (expiresAt <= now ? EXPIRED : undefined);
}

export function stateOf(endpoint: Endpoint, now: number): "open" | "far-ended" | "error" | "ending" {
  if (endpoint.own) return "ending";
  if (endpoint.far?.error ?? brokerErrorOf(endpoint, now)) return "error";
  return endpoint.far ? "far-ended" : "open";
}

export function whyCannotSend(endpoint: Endpoint, now: number): string | undefined {
  if (endpoint.own) return "this side has ended it";
  const error = endpoint.far?.error ?? brokerErrorOf(endpoint, now);
  if (error) return `it has failed with error ${error.code}`;
  return endpoint.far && "the far side has ended it";
}

/** `drained`: the endpoint's end has left the transmission queue. `give-up`: a broker ends the dialog with an error. */
export type EndpointEvent =
  | { is: "begin" | "cleanup" | "drained" }
  | { is: "set-timer"; id: string; due: number }
  | { is: "timer"; id: string }
  | { is: "end" | "far-end"; ending: Ending }
  | { is: "give-up"; error: DialogError };

/** What must be written with the new state. A timer without an id is the one for the dialog's lifetime. */
export type Effect =
  | { is: "deliver"; system: SystemMessage; error?: DialogError }
  | { is: "schedule"; id?: string; due: number }
  | { is: "cancel"; id?: string }
  | { is: "transmit"; ending: Ending };

const cancelTimer = ({ timer }: Endpoint): Effect[] => (timer === undefined ? [] : [{ is: "cancel", id: timer }]);
const cancelLifetime = ({ expiresAt }: Endpoint): Effect[] => (expiresAt === undefined ? [] : [{ is: "cancel" }]);

/** A service hears once that its dialog is over, and not at all after it has ended its own side. */
function notifyService(endpoint: Endpoint, error: DialogError | undefined): Effect[] {
  if (endpoint.own ?? endpoint.far ?? endpoint.broken) return [];
  return [{ is: "deliver", system: error ? "Error" : "EndDialog", error }];
}

/** An event that has been overtaken changes nothing, so any event can be applied again to a newer state. */
export function transition(endpoint: Endpoint, event: EndpointEvent): [Endpoint, Effect[]] {
  if (isClosed(endpoint)) return [endpoint, []];
  switch (event.is) {
    case "begin":
      return [endpoint, endpoint.expiresAt === undefined ? [] : [{ is: "schedule", due: endpoint.expiresAt }]];
    case "set-timer":
      if (endpoint.own) return [endpoint, []];
      return [
        { ...endpoint, timer: event.id },
        [...cancelTimer(endpoint), { is: "schedule", id: event.id, due: event.due }],
      ];
    case "timer":
      if (endpoint.timer !== event.id) return [endpoint, []];
      return [{ ...endpoint, timer: undefined }, [{ is: "deliver", system: "DialogTimer" }]];
    case "end":
      if (endpoint.own) return [endpoint, []];
      return [
        { ...endpoint, own: "ending", timer: undefined },
        [...cancelTimer(endpoint), { is: "transmit", ending: event.ending }],
      ];
    case "far-end":
      return [{ ...endpoint, far: endpoint.far ?? event.ending }, notifyService(endpoint, event.ending.error)];
    case "give-up":
      return [{ ...endpoint, broken: endpoint.broken ?? event.error }, notifyService(endpoint, event.error)];
    case "drained":
      return [{ ...endpoint, own: "ended" }, cancelLifetime(endpoint)];
    case "cleanup":
      return [
        { ...endpoint, own: "forgotten", timer: undefined },
        [...cancelTimer(endpoint), ...cancelLifetime(endpoint)],
      ];
  }
}
