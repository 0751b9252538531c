// Credentials are read like settings, so that the name of an unset variable never serves as a secret.
import { readSettings, verbatim, type Field, type SettingError } from "./fields.js";
import { isEnvReference, substitute } from "./variables.js";

/** One credential of a node. Node-RED reads its `type`. */
export interface Credential {
  readonly type: "text" | "password";
  /** Without one, a variable may stand only for the whole value, since a password may hold any characters. */
  readonly field?: Field<string>;
}

export type Credentials = Readonly<Record<string, Credential>>;

/** Reads the declared credentials from what Node-RED has given a node. One that is missing or wrong is empty. */
export function readDeclared<Declared extends Credentials>(
  declared: Declared,
  raw: object | undefined,
): { credentials: Record<keyof Declared, string>; problems: SettingError[] } {
  const fields = Object.entries(declared).map(([name, { field = verbatim() }]) => [name, field] as const);
  const { settings, problems } = readSettings(Object.fromEntries(fields), raw ?? {});
  return { credentials: settings as Record<keyof Declared, string>, problems };
}

/** JSON, in which each key may be a variable. The ports that use the keys refuse any other text. */
const partyKeys: Field<string> = {
  initial: "",
  parse(raw, name, context) {
    const json = verbatim().parse(raw, name);
    const variables = context?.variables;
    if (!variables) return json;
    const keyOf = (_party: string, key: unknown): unknown =>
      isEnvReference(key) ? substitute(`\${${String(key).slice(2, -1)}}`, variables, name) : key;
    try {
      return JSON.stringify(JSON.parse(json, keyOf));
    } catch (error) {
      if (error instanceof SyntaxError) return json;
      throw error;
    }
  },
};

/** Any other credential is a variable only as a whole, since a password may hold any characters. */
const WITH_VARIABLES_INSIDE: Record<string, Field<string>> = { partyKeys };

/** Reads some of a node's credentials. One that is missing or wrong is empty. */
export function readCredentials<Name extends string>(
  raw: object | undefined,
  ...names: Name[]
): { credentials: Record<Name, string>; problems: SettingError[] } {
  const schema = Object.fromEntries(names.map((name) => [name, WITH_VARIABLES_INSIDE[name] ?? verbatim()]));
  const { settings, problems } = readSettings(schema, raw ?? {});
  return { credentials: settings as Record<Name, string>, problems };
}

/** @throws SettingError */
export function credentialOf<Name extends string>(raw: object | undefined, name: Name): string {
  const { credentials, problems } = readCredentials(raw, name);
  if (problems[0]) throw problems[0];
  return credentials[name];
}
