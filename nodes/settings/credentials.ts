// Credentials are read like settings, so that the name of an unset variable never serves as a secret.
import { readSettings, verbatim, type Field, type SettingError } from "./fields.js";

/** One credential of a node. Node-RED reads its `type`. */
export interface Credential {
  readonly type: "text" | "password";
  /** Without one, a variable may stand only for the whole value, since a password may hold any characters. */
  readonly field?: Field<string>;
}

export type Credentials = Readonly<Record<string, Credential>>;

/** Reads the declared credentials from what Node-RED has given a node. One that is missing or wrong is empty. */
export function readCredentials<Declared extends Credentials>(
  declared: Declared,
  raw: object | undefined,
): { credentials: Record<keyof Declared, string>; problems: SettingError[] } {
  const fields = Object.entries(declared).map(([name, { field = verbatim() }]) => [name, field] as const);
  const { settings, problems } = readSettings(Object.fromEntries(fields), raw ?? {});
  return { credentials: settings as Record<keyof Declared, string>, problems };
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
