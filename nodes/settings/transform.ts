import { KINDS } from "../pipeline/transforms/table.js";
import { text, type Settings } from "./fields.js";
import { variantCredentials, variantNamed, variantRules, variantSchema } from "./variants.js";

export const transformSchema = { name: text(), ...variantSchema("kind", KINDS), forType: text() };

export const credentials = variantCredentials(KINDS);

export type TransformSettings = Settings<typeof transformSchema> & Partial<Record<keyof typeof credentials, string>>;

/** The chosen kind's entry in the table of kinds. */
export const transformKindOf = ({ kind }: Pick<TransformSettings, "kind">) => variantNamed(KINDS, kind);

export const transformRules = variantRules<TransformSettings>("kind", KINDS);
