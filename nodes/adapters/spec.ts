// What an adapter's settings.ts declares. The editor and the runtime both read it, so it imports neither of them.
import type { Credentials } from "../settings/credentials.js";
import type { Schema, Settings } from "../settings/fields.js";
import type { Rules } from "../settings/rules.js";

/** What every source and transport has, once it is defined. */
export interface Declared {
  schema: Schema;
  credentials: Credentials;
}

/** The values of a source's or transport's own settings and credentials. */
export type OwnSettings<Spec extends Declared> = Settings<Spec["schema"]> & Record<keyof Spec["credentials"], string>;

interface Declaration<Name extends string, S extends Schema, C extends Credentials> {
  /** The value of `source` or `transport` in a flow file. */
  name: Name;
  /** Adapters may share a setting's name, if they share its definition too. */
  schema?: S;
  credentials?: C;
  /** They hold only while this source or transport is chosen. */
  rules?: Rules<NoInfer<Settings<S> & Partial<Record<keyof C, string>>>>;
}

interface SourceTraits {
  /** The port has an input. */
  hasInput: boolean;
  /** Its messages may be HTTP requests, whose keys can name their party. */
  hasRequests: boolean;
  /** The port's two outputs, as keys of `receive-port.outputs` in the locales. */
  outputs: readonly [documents: string, second: string];
}

interface TransportTraits {
  /** Attempts leave by the port's first output, so its results move to a second. */
  hasOutput: boolean;
  /** It delivers in order even when the port is not `ordered`, so flows must hand it messages in order. */
  keepsOrder: boolean;
}

const NOTHING = { schema: {}, credentials: {}, rules: {} };

export function defineSource<Name extends string, S extends Schema = {}, C extends Credentials = {}>(
  declaration: Declaration<Name, S, C> & Partial<SourceTraits>,
): Required<Declaration<Name, S, C>> & SourceTraits {
  const traits: SourceTraits = { hasInput: false, hasRequests: false, outputs: ["documents", "receipt"] };
  return Object.assign({}, NOTHING, traits, declaration);
}

export function defineTransport<Name extends string, S extends Schema = {}, C extends Credentials = {}>(
  declaration: Declaration<Name, S, C> & Partial<TransportTraits>,
): Required<Declaration<Name, S, C>> & TransportTraits {
  return Object.assign({}, NOTHING, { hasOutput: false, keepsOrder: false }, declaration);
}
