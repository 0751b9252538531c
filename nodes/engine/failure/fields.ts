import type { Failure, RouteMiss } from "../../model/failure.js";
import type { Restart } from "../message/restart.js";

export interface RetryFields {
  /** The rule that the message's route has named in place of the port's. */
  retryRule?: string;
  /** When its rule has the next attempt due. The store may be told to bring that forward. */
  retryAt?: number;
}

/** The fields of `Meta` that concern failures. The message's own failure is not among them: it has a column in the store. */
export interface FailureFields extends RetryFields {
  /** The failure that an error message or a NACK is about. */
  cause?: Failure;
  /** The name of the route by which it came to its port, for its error message. */
  route?: string;
  /** For a routing failure report: why each route declined the message. */
  routes?: RouteMiss[];
  /** An operator cannot resume it, although a copy may be resubmitted. */
  notResumable?: boolean;
  /** It was rejected outside any run, so it has no port to go back to. */
  portless?: boolean;
}

export function restartFailureFields(_before: FailureFields, { to, copy }: Restart): FailureFields {
  return { ...(to && { retryRule: undefined, portless: undefined }), ...(copy && { notResumable: undefined }) };
}
