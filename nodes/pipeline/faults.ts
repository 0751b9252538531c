import { FaultError, messageOf, type Fault, type Reason } from "../model/failure.js";

const LONGEST_DETAIL = 4000;

export function failure(reason: Reason, description: string, detail?: string, type?: string): FaultError {
  const fault: Fault = { reason, description };
  if (detail) fault.detail = detail.trim().slice(0, LONGEST_DETAIL);
  if (type !== undefined) fault.type = type;
  return new FaultError(fault);
}

export const malformed = (description: string, detail?: string): FaultError =>
  failure("malformed", description, detail);

/** The fault of a bad document. Any other error is not the document's doing, and is thrown on. */
export function faultOrRethrow(error: unknown): Fault {
  if (error instanceof FaultError) return error.fault;
  throw error;
}

/** The failure of an expression, unless it has one of its own, as when it is stopped for want of memory. */
export function expressionFailure(error: unknown, reason: Reason, description: string, type?: string): FaultError {
  if (error instanceof FaultError) return failure(reason, error.fault.description, undefined, type);
  return failure(reason, description, messageOf(error), type);
}

/** Says where in its interchange the bad document stands. */
export const withPlace = (fault: Fault, place: string | undefined): Fault =>
  place === undefined ? fault : { ...fault, description: `${place}: ${fault.description}` };

/** How deep elements, objects and lists may be nested. It is libxml2's own limit for ordinary documents. */
export const MAX_DEPTH = 256;

export const tooDeep = (): FaultError => malformed(`The document is nested more than ${MAX_DEPTH} levels deep.`);
