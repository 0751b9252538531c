import { FaultError } from "../../model/failure.js";
import type { Refused } from "../../model/source.js";

/** A request whose body cannot be made into messages. The description is for its sender. */
export class BodyError extends FaultError {
  constructor(
    readonly why: Refused["why"],
    description: string,
  ) {
    super({ reason: "malformed", description, final: true });
  }
}

export const unreadable = (description: string): BodyError => new BodyError("unreadable", description);

export const tooLarge = (what: string): BodyError =>
  new BodyError("too-large", `${what} is over the broker's maxMessageSize.`);
