// One side of a dialog as a state machine. Nothing here reads or writes.
import type { DialogError, Ending } from "../../model/dialog.js";
import type { DialogRef, SystemMessage } from "../../model/message.js";

export type Role = "initiator" | "target";

/** The first four numbers are the ones that Service Broker's users know. */
export const CODES = { contract: -8408, gone: -8462, lifetime: -8489, invalid: -9615, outOfStep: -1, tooLarge: -2 };

export const EXPIRED: DialogError = { code: CODES.lifetime, description: "The dialog's lifetime has ended." };

export interface Side {
  id: string;
  role: Role;
  group: string;
  service: string;
  farService: string;
  contract: string;
  /** Its service's queue. */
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
  /** Why a broker gave up. */
  broken?: DialogError;
  /** `ending` lasts until all that this side sent has been settled. The other two are kept only for the retention. */
  own?: "ending" | "ended" | "forgotten";
}

export const handleOf = (id: string, role: Role): string => `${id}.${role}`;
export const otherRole = (role: Role): Role => (role === "initiator" ? "target" : "initiator");
export const isClosed = ({ own }: Side): boolean => own === "ended" || own === "forgotten";

export function refOf({ id, role, group, service, farService, contract }: Side): DialogRef {
  return { handle: handleOf(id, role), id, group, service, farService, contract };
}

/** A lifetime counts from its end, even before its timer has been seen to. */
export function breakOf({ broken, expiresAt = Infinity }: Side, now: number): DialogError | undefined {
  return broken ?? (expiresAt <= now ? EXPIRED : undefined);
}

export function stateOf(side: Side, now: number): "open" | "far-ended" | "error" | "ending" {
  if (side.own) return "ending";
  if (side.far?.error ?? breakOf(side, now)) return "error";
  return side.far ? "far-ended" : "open";
}

export function whyCannotSend(side: Side, now: number): string | undefined {
  if (side.own) return "this side has ended it";
  const error = side.far?.error ?? breakOf(side, now);
  if (error) return `it has failed with error ${error.code}`;
  return side.far && "the far side has ended it";
}

export type Event =
  | { is: "begin" | "cleanup" | "drained" }
  | { is: "set-timer"; id: string; due: number }
  | { is: "timer"; id: string }
  | { is: "end" | "far-end"; ending: Ending }
  | { is: "give-up"; error: DialogError };

/** A timer without an id is the side's lifetime. */
export type Effect =
  | { is: "deliver"; system: SystemMessage; error?: DialogError }
  | { is: "schedule"; id?: string; due: number }
  | { is: "cancel"; id?: string }
  | { is: "transmit"; ending: Ending };

const cancelTimer = ({ timer }: Side): Effect[] => (timer === undefined ? [] : [{ is: "cancel", id: timer }]);
const cancelLifetime = ({ expiresAt }: Side): Effect[] => (expiresAt === undefined ? [] : [{ is: "cancel" }]);

/** A service hears once that its dialog is over, and not at all after it has ended its own side. */
function tell(side: Side, error: DialogError | undefined): Effect[] {
  if (side.own ?? side.far ?? side.broken) return [];
  return [{ is: "deliver", system: error ? "Error" : "EndDialog", error }];
}

/** An event that has been overtaken changes nothing, so any event can be applied again to a newer state. */
export function step(side: Side, event: Event): [Side, Effect[]] {
  if (isClosed(side)) return [side, []];
  switch (event.is) {
    case "begin":
      return [side, side.expiresAt === undefined ? [] : [{ is: "schedule", due: side.expiresAt }]];
    case "set-timer":
      if (side.own) return [side, []];
      return [{ ...side, timer: event.id }, [...cancelTimer(side), { is: "schedule", id: event.id, due: event.due }]];
    case "timer":
      if (side.timer !== event.id) return [side, []];
      return [{ ...side, timer: undefined }, [{ is: "deliver", system: "DialogTimer" }]];
    case "end":
      if (side.own) return [side, []];
      return [
        { ...side, own: "ending", timer: undefined },
        [...cancelTimer(side), { is: "transmit", ending: event.ending }],
      ];
    case "far-end":
      return [{ ...side, far: side.far ?? event.ending }, tell(side, event.ending.error)];
    case "give-up":
      return [{ ...side, broken: side.broken ?? event.error }, tell(side, event.error)];
    case "drained":
      return [{ ...side, own: "ended" }, cancelLifetime(side)];
    case "cleanup":
      return [{ ...side, own: "forgotten", timer: undefined }, [...cancelTimer(side), ...cancelLifetime(side)]];
  }
}
