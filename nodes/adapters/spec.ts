// What an adapter's settings.ts declares. The editor and the runtime both read it, so it imports neither of them.
import type { Credentials } from "../settings/credentials.js";
import type { Schema } from "../settings/fields.js";
import { PLACEHOLDER } from "../settings/templates.js";
import type { Declaration } from "../settings/variants.js";

export type { OwnSettings } from "../settings/variants.js";

interface SourceTraits {
  /** The port has an input. */
  hasInput: boolean;
  /** Its messages may be HTTP requests, whose keys can name their party. */
  hasRequests: boolean;
  /** Whether its messages may come with this property, besides those that the bus promotes. The settings are unchecked. */
  mayPromote(property: string, settings: Record<string, unknown>): boolean;
  /** The port's two outputs, as keys of `receive-port.outputs` in the locales. */
  outputs: readonly [documents: string, second: string];
}

interface TransportTraits {
  /** Attempts leave by the port's first output, so its results move to a second. */
  hasOutput: boolean;
  /** It delivers in order even when the port is not `ordered`, so flows must hand it messages in order. */
  keepsOrder: boolean;
  /** What a blank `concurrency` stands for. */
  concurrency: number;
  /** The properties that it takes an address from, besides the `{{name}}`s in its settings. The settings are unchecked. */
  addressProperties(settings: Record<string, unknown>): string[];
  readsTopic(settings: Record<string, unknown>): boolean;
}

const NOTHING = { schema: {}, credentials: {}, rules: {} };

export function defineSource<Name extends string, S extends Schema = {}, C extends Credentials = {}>(
  declaration: Declaration<Name, S, C> & Partial<SourceTraits>,
): Required<Declaration<Name, S, C>> & SourceTraits {
  const traits: SourceTraits = {
    hasInput: false,
    hasRequests: false,
    mayPromote: () => false,
    outputs: ["documents", "receipt"],
  };
  return Object.assign({}, NOTHING, traits, declaration);
}

export function defineTransport<Name extends string, S extends Schema = {}, C extends Credentials = {}>(
  declaration: Declaration<Name, S, C> & Partial<TransportTraits>,
): Required<Declaration<Name, S, C>> & TransportTraits {
  const traits: TransportTraits = {
    hasOutput: false,
    keepsOrder: false,
    concurrency: 8,
    addressProperties: () => [],
    readsTopic: () => false,
  };
  return Object.assign({}, NOTHING, traits, declaration);
}

/** The names that lead to each value of `msg` from which a transport with these settings takes the address. */
export function addressPathsOf(
  transport: TransportTraits & { schema: Schema },
  settings: Record<string, unknown>,
): string[][] {
  const own = JSON.stringify(Object.keys(transport.schema).map((name) => settings[name]));
  const named = [...own.matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
  // An error message has the properties of the message that failed in its context.
  const properties = [...named, ...transport.addressProperties(settings)].flatMap((name) => [
    ["esb", "properties", name],
    ["esb", "context", name],
  ]);
  return transport.readsTopic(settings) ? [["topic"], ...properties] : properties;
}
