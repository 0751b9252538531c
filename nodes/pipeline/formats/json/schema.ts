import { readFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { types } from "node:util";
import { Ajv, MissingRefError, type ErrorObject, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { isMultiple, isNumber, isSafeNumber } from "../../numbers.js";
import { MOST_HEAP_FOR_ONE, needsTooMuchMemory } from "../../../model/heap.js";
import { isRecord } from "../../../model/message.js";
import { failure, withSettingError } from "../../faults.js";
import type { Imports, SchemaFiles, SourceFile } from "../../source-file.js";
import { decode } from "../../text.js";
import { setOwn } from "../../set-own.js";
import { PROPERTY_TYPES } from "../../property-types.js";

function parseSchema(bytes: Uint8Array): Record<string, unknown> {
  const schema: unknown = JSON.parse(decode(bytes, {}, "Save it as UTF-8."));
  if (!isRecord(schema)) throw new Error("it must be an object");
  return schema;
}

/** The file that a reference means. One made from a schema's web `$id` is looked for beside that schema. */
function fileOf(reference: string, id: unknown, schemaPath: string): string {
  if (reference.startsWith("file:")) return fileURLToPath(reference);
  const base = typeof id === "string" && URL.canParse(id) ? new URL(id) : undefined;
  const url = URL.canParse(reference) ? new URL(reference) : undefined;
  if (url && url.origin !== base?.origin) throw new Error(`it needs ${reference}; only local files are loaded`);
  const relative = url && base ? path.posix.relative(path.posix.dirname(base.pathname), url.pathname) : reference;
  return path.resolve(path.dirname(schemaPath), decodeURIComponent(relative));
}

/** Schemas from Java and .NET escape more than a Unicode pattern may, as in `\-`. */
function regExp(pattern: string, flags: string): RegExp {
  const byCode = (_escape: string, sign: string): string => `\\x${sign.charCodeAt(0).toString(16)}`;
  return new RegExp(pattern.replace(/\\([ -/:-@[-`{-~])/g, byCode), flags);
}
regExp.code = "regExp";

/** Ajv keeps an object for each mismatch, which is many times the size of a short value. */
const MAX_ERRORS = Math.floor(MOST_HEAP_FOR_ONE / 500);

/** Ajv can collect the first mismatch or all of them, so its code is given a limit. `self` is the Ajv instance there. */
const withErrorLimit = (code: string): string =>
  code.replace(/(?<=[;}])errors(\+\+| = vErrors\.length);/g, `$&if(errors>${MAX_ERRORS})self.giveUp();`);

function giveUp(): never {
  throw needsTooMuchMemory("invalid", `The check of a document with over ${MAX_ERRORS} mismatches against its schema`);
}

/** A deep copy that shares its strings with the original. A structured clone would copy every name and value. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isRecord(value) || types.isDate(value) || ArrayBuffer.isView(value)) return value;
  const copy = { ...value };
  for (const key of Object.keys(copy)) if (typeof copy[key] === "object") setOwn(copy, key, copyOf(copy[key]));
  return copy;
}

/** Ajv reports one missing `$ref` at a time, so the schema is compiled again after each referenced file is loaded. */
function compile(source: SourceFile, imports: Imports, coerceTypes: boolean): ValidateFunction {
  const { $schema, ...schema } = parseSchema(source.bytes);
  const draft = String($schema);
  const Draft = draft.includes("2020-12") ? Ajv2020 : draft.includes("2019-09") ? Ajv2019 : Ajv;
  const ajv = new Draft({
    strict: false,
    allErrors: true,
    verbose: true,
    logger: false,
    ownProperties: true,
    coerceTypes,
    code: { regExp, process: withErrorLimit },
  });
  Object.assign(ajv, { giveUp });
  formats.default(ajv);
  // Draft 4 calls `$id` "id", which Ajv would refuse.
  ajv.removeKeyword("id");
  ajv.removeKeyword("multipleOf").addKeyword({
    keyword: "multipleOf",
    type: "number",
    errors: false,
    error: { message: ({ schema: step }) => `must be multiple of ${step}` },
    validate: (step: number, value: number) => isMultiple(value, step),
  });
  schema.$id ??= pathToFileURL(source.path).href;
  for (const loaded = new Set<string>(); ;) {
    try {
      return ajv.compile(schema);
    } catch (error) {
      if (!(error instanceof MissingRefError) || loaded.has(error.missingSchema)) throw error;
      loaded.add(error.missingSchema);
      const file = fileOf(error.missingSchema, schema.$id, source.path);
      const bytes = imports.get(file) ?? readFileSync(file);
      imports.set(file, bytes);
      ajv.addSchema({ ...parseSchema(bytes), $schema: undefined }, error.missingSchema);
    }
  }
}

const wantsBoolean = ({ keyword, params }: ErrorObject): boolean =>
  keyword === "type" && String(params.type).includes("boolean");

/**
 * Whether a mismatch comes from how the document was read, and not from the document: a number that is text only
 * because a double cannot hold it, an empty cell where the schema wants a value, or a boolean in a spelling that Ajv
 * does not know, such as Excel's TRUE.
 */
function isFalseMismatch(error: ErrorObject, cells: boolean): boolean {
  const { keyword, data, params } = error;
  if (typeof data !== "string") return false;
  if (cells && data.trim() === "") return keyword === "type" || keyword === "format";
  if (cells) return wantsBoolean(error) && PROPERTY_TYPES.boolean.convert(data) !== undefined;
  return keyword === "type" && /number|integer/.test(String(params.type)) && isNumber(data) && !isSafeNumber(data);
}

/** A copy to validate again, in which each of those values has its real type, and each empty cell is left out. */
function withoutFalseMismatches(value: unknown, falseMismatches: ErrorObject[], cells: boolean): unknown {
  const holder = { value: copyOf(value) };
  for (const { instancePath, data } of falseMismatches) {
    const keys = `value${instancePath}`.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = keys.pop() ?? "";
    const parent = keys.reduce((at, key) => at[key] as Record<string, unknown>, holder as Record<string, unknown>);
    if (String(data).trim() === "") delete parent[last];
    else parent[last] = cells ? PROPERTY_TYPES.boolean.convert(data) : Number(data);
  }
  return holder.value;
}

/**
 * Ajv reads a blank cell as 0, and `0x10` and `Infinity` as numbers. This gives the row or table with such cells as
 * text that it cannot misread, or undefined if it misread none.
 */
function withoutFalseNumbers(given: unknown, coerced: unknown): unknown {
  if (typeof given === "string") {
    const isMisread = typeof coerced === "number" && given !== "" && !isNumber(given.trim());
    return isMisread ? given.trim() && "text" : undefined;
  }
  let corrected: object | undefined;
  for (const [key, child] of Object.entries(given ?? {})) {
    const better = withoutFalseNumbers(child, (coerced as Record<string, unknown>)[key]);
    if (better !== undefined) setOwn((corrected ??= copyOf(given) as object), key, better);
  }
  return corrected;
}

/** Ajv's messages are made from the schema alone, and quote no value. */
const explain = ({ instancePath, message }: ErrorObject): string => `${instancePath.slice(0, 200) || "/"} ${message}`;

export class JsonSchemaSet {
  /** Every schema describes a list, so it is for a whole table and not for a row. */
  readonly describesList: boolean;
  private readonly validators: ValidateFunction[];

  /** With `cells`, text counts as the number or boolean that it spells, since CSV has no types. */
  constructor(
    { sources, imports }: SchemaFiles,
    private readonly cells = false,
  ) {
    this.validators = sources.map((source) =>
      withSettingError(source.setting, `${source.path} is not a usable JSON Schema`, () =>
        compile(source, imports, cells),
      ),
    );
    this.describesList = this.validators.every(({ schema }) => isRecord(schema) && schema.type === "array");
  }

  private errorsOf(validate: ValidateFunction, value: unknown): ErrorObject[] {
    // Ajv converts cells in place, and the flow must get them as they were, so it is given a copy.
    const coerced = this.cells ? copyOf(value) : value;
    const passed = validate(coerced);
    const corrected = this.cells ? withoutFalseNumbers(value, coerced) : undefined;
    if (corrected) return this.errorsOf(validate, corrected);
    if (passed) return [];
    const falseMismatches = (validate.errors ?? []).filter((error) => isFalseMismatch(error, this.cells));
    if (falseMismatches.length > 0) validate(withoutFalseMismatches(value, falseMismatches, this.cells));
    return validate.errors ?? [];
  }

  /** JSON has no root to choose a schema by: any one may accept it, and the nearest miss is reported. */
  check(value: unknown): void {
    let nearest: ErrorObject[] = [];
    for (const validate of this.validators) {
      const errors = this.errorsOf(validate, value);
      if (errors.length === 0) return;
      if (nearest.length === 0 || errors.length < nearest.length) nearest = errors;
    }
    if (!nearest[0]) return;
    const detail = nearest.slice(0, 10).map((error) => `${explain(error)} ${JSON.stringify(error.params)}`);
    throw failure("invalid", `The document is not valid: ${explain(nearest[0])}.`, detail.join("\n"));
  }
}
