// Credentials are read like settings, so that the name of an unset variable never serves as a secret.
import { readSettings, verbatim, type Field, type SettingError } from "./fields.js";

/** Node-RED's stand-in for a password that the runtime holds and never sends back. */
export const STORED = "__PWRD__";

/** One credential of a node. Node-RED reads its `type`. */
export interface Credential {
  readonly type: "text" | "password";
  /** Without one, a variable may stand only for the whole value, since a password may hold any characters. */
  readonly field?: Field<string>;
}

export type Credentials = Readonly<Record<string, Credential>>;

/** The schema by which the declared credentials are read. */
export function fieldsOf<Declared extends Credentials>(declared: Declared): Record<keyof Declared, Field<string>> {
  const fields = Object.entries(declared).map(([name, { field = verbatim() }]) => [name, field] as const);
  return Object.fromEntries(fields) as Record<keyof Declared, Field<string>>;
}

/** Reads the declared credentials from what Node-RED has given a node. One that is missing or wrong is empty. */
export function readCredentials<Declared extends Credentials>(
  declared: Declared,
  raw: object | undefined,
): { credentials: Record<keyof Declared, string>; problems: SettingError[] } {
  const { settings, problems } = readSettings(fieldsOf(declared), raw ?? {});
  return { credentials: settings, problems };
}

/** Reads one of the declared credentials. @throws SettingError */
export function credentialOf<Declared extends Credentials>(
  declared: Declared,
  raw: object | undefined,
  name: keyof Declared,
): string {
  const { credentials, problems } = readCredentials(declared, raw);
  const problem = problems.find(({ setting }) => setting === name);
  if (problem) throw problem;
  return credentials[name];
}
