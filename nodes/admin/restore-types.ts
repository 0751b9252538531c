import { isDeepStrictEqual, types } from "node:util";
import { isPlainObject, isRecord } from "../model/message.js";
import { bytesOf } from "../model/payload.js";

const asJson = (value: unknown): unknown => (JSON.parse(String(bytesOf([value]))) as unknown[])[0];

function restoreItems(originals: unknown[], edited: unknown[]): unknown[] {
  // Items are paired by index. After an insertion or a removal that gives a neighbour, which mostly has the same types.
  return edited.map((item, at) => restoreTypes(originals[Math.min(at, originals.length - 1)], item));
}

function restoreEntries(originals: Map<unknown, unknown>, edited: object): [string, unknown][] {
  return Object.entries(edited).map(([key, member]) => [key, restoreTypes(originals.get(key), member)]);
}

/** Undoes `bytesInJson`. */
function bytesFromJson(edited: unknown): unknown {
  if (typeof edited === "string") return Buffer.from(edited);
  return isRecord(edited) && typeof edited.base64 === "string" ? Buffer.from(edited.base64, "base64") : edited;
}

/** JSON has no Date, Buffer, BigInt, Map or Set. Where `original` had one, the value in its place becomes one again. */
export function restoreTypes(original: unknown, edited: unknown): unknown {
  const isWhole = Number.isInteger(edited) || (typeof edited === "string" && /^-?\d+$/.test(edited));
  if (typeof original === "bigint") return isWhole ? BigInt(edited as string) : edited;
  // The JSON reader gives a whole number past 2^53 as text.
  const isLargeNumber = typeof edited === "string" && isWhole && !Number.isSafeInteger(Number(edited));
  if (typeof original === "number" && isLargeNumber && String(Number(edited)) === edited) return Number(edited);
  if (Array.isArray(original)) return Array.isArray(edited) ? restoreItems(original, edited) : edited;
  if (isPlainObject(original)) {
    return isRecord(edited) ? Object.fromEntries(restoreEntries(new Map(Object.entries(original)), edited)) : edited;
  }
  if (types.isSet(original) && Array.isArray(edited)) return new Set(restoreItems([...original], edited));
  if (types.isMap(original) && isRecord(edited)) return new Map(restoreEntries(original, edited));
  if (types.isMap(original) && Array.isArray(edited) && edited.every(Array.isArray)) {
    return new Map(restoreItems([...original], edited) as [unknown, unknown][]);
  }
  if (original === undefined || original === edited) return edited;
  if (isDeepStrictEqual(asJson(original), edited)) return original;
  if (types.isUint8Array(original)) return bytesFromJson(edited);
  const isTime = typeof edited === "string" && /^\d{4}-\d\d-\d\d/.test(edited) && !Number.isNaN(Date.parse(edited));
  return types.isDate(original) && isTime ? new Date(edited) : edited;
}
