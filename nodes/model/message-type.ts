// The `MessageType` property follows a message's type, unless a port has promoted a value of its own under that name.
// A reply, a batch or a group may have the property of what it came of, but not the type. Its context then tells which
// of the two the property is.
import type { Esb } from "./message.js";

type Typed = Partial<Pick<Esb, "type" | "properties" | "context">>;

/** Whether the property is to change with the type. */
export const propertyFollowsType = ({ type, properties, context }: Typed = {}): boolean =>
  properties ? [type, type ?? context?.FormerType].includes(properties.MessageType) : false;

/** The context for a message with no type, given whether the property followed the type in all that it came of. */
export function contextWithoutType({ properties, context }: Typed, followed: boolean): Typed["context"] {
  const FormerType = properties?.MessageType;
  return followed && FormerType !== undefined ? { ...context, FormerType } : context;
}
