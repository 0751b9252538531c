// Values to MessagePack and back. docs/architecture.md describes the format.
import { types } from "node:util";
import { addExtension, Packr } from "msgpackr";

/** A value that cannot be stored. The message gives its path. */
export class UnstorableError extends Error {
  override readonly name = "Unstorable";
  private readonly path: string[] = [];

  constructor(private readonly problem: string) {
    super();
    this.under("");
  }

  /** The path is put together on the way out, so that values that can be stored pay nothing for it. */
  under(step: string): this {
    this.path.unshift(step);
    const path = `msg${this.path.join("")}`;
    this.message = `${path.length > 120 ? `${path.slice(0, 120)}…` : path} ${this.problem}`;
    return this;
  }
}

const POOL_BYTES = 64 * 1024;
const MAX_DEPTH = 512;

/** A kind of value that MessagePack has no type for. */
class Tagged {
  constructor(
    readonly tag: string,
    readonly value: unknown,
  ) {}
}

const NUMBER_ARRAYS = {
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
};
const ERRORS = [RangeError, ReferenceError, SyntaxError, TypeError, URIError];

type Entries = [string, unknown][];

function reviveError(entries: Entries): Error {
  const { name, message, stack, ...rest } = Object.fromEntries(entries);
  const error = new (ERRORS.find((kind) => kind.name === name) ?? Error)(String(message));
  if (error.name !== name) error.name = String(name);
  return Object.assign(error, { stack }, rest);
}

function revive(tag: string, value: unknown): unknown {
  switch (tag) {
    case "Map":
      return new Map(value as Entries);
    case "Set":
      return new Set(value as unknown[]);
    case "Object":
      return Object.fromEntries(value as Entries);
    case "Error":
      return reviveError(value as Entries);
    case "-0":
      return -0;
    case "BigInt":
      return BigInt(value as string);
    case "RegExp":
      return new RegExp(...(value as [string, string]));
    case "String":
      return (value as Buffer).toString("utf16le");
    case "ArrayBuffer":
      return Uint8Array.from(value as Buffer).buffer;
    default:
      return new NUMBER_ARRAYS[tag as keyof typeof NUMBER_ARRAYS](Uint8Array.from(value as Buffer).buffer);
  }
}

addExtension({
  Class: Tagged,
  type: 0x45,
  write: ({ tag, value }: Tagged) => [tag, value],
  read: ([tag, value]: [string, unknown]) => revive(tag, value),
});

const packr = new Packr({ useRecords: false, variableMapSize: true, mapsAsObjects: true, copyBuffers: true });
packr.useBuffer(Buffer.allocUnsafeSlow(POOL_BYTES));

/** Reduces a value to what MessagePack holds. It goes by `util.types`, since function nodes have their own classes. */
function reduce(value: unknown, ancestors: object[]): unknown {
  switch (typeof value) {
    case "string":
      return value.isWellFormed() ? value : new Tagged("String", Buffer.from(value, "utf16le"));
    case "number":
      return Object.is(value, -0) ? new Tagged("-0", null) : value;
    case "bigint":
      return new Tagged("BigInt", value.toString());
    case "function":
    case "symbol":
      throw new UnstorableError(`is a ${typeof value}`);
    case "object":
      break;
    default:
      return value;
  }
  if (value === null || Buffer.isBuffer(value)) return value;
  if (ancestors.includes(value)) throw new UnstorableError("is a circular reference");
  if (ancestors.length > MAX_DEPTH) throw new UnstorableError(`is nested more than ${MAX_DEPTH} deep`);
  ancestors.push(value);
  const reduced = reduceObject(value, ancestors);
  ancestors.pop();
  return reduced;
}

function reduceObject(value: object, ancestors: object[]): unknown {
  if (Object.getPrototypeOf(value) === Object.prototype) return reduceMembers(value, ancestors);
  if (Array.isArray(value)) return reduceItems(value, ancestors);
  if (types.isDate(value)) return new Date(value.getTime());
  if (types.isMap(value)) return new Tagged("Map", reduceItems([...value], ancestors));
  if (types.isSet(value)) return new Tagged("Set", reduceItems([...value], ancestors));
  if (types.isRegExp(value)) return new Tagged("RegExp", [value.source, value.flags]);
  if (types.isAnyArrayBuffer(value)) return new Tagged("ArrayBuffer", Buffer.from(value));
  if (types.isTypedArray(value) && value[Symbol.toStringTag] in NUMBER_ARRAYS) {
    return new Tagged(value[Symbol.toStringTag], Buffer.from(value.buffer, value.byteOffset, value.byteLength));
  }
  if (types.isNativeError(value)) {
    const { name, message, stack, cause } = value;
    const members = { ...value, name, message, stack, ...(cause === undefined ? {} : { cause }) };
    return new Tagged("Error", reduceEntries(members, ancestors));
  }
  if (types.isBoxedPrimitive(value)) return reduce(value.valueOf(), ancestors);
  if ("toJSON" in value && typeof value.toJSON === "function") return reduce(value.toJSON(), ancestors);
  // What a built-in such as a Promise holds is not among its properties, and would be lost without a word.
  if (Symbol.toStringTag in value) throw new UnstorableError(`is a ${String(value[Symbol.toStringTag])}`);
  return reduceMembers(value, ancestors);
}

function reduceItems(items: unknown[], ancestors: object[]): unknown[] {
  const reduced: unknown[] = [];
  try {
    for (const item of items) reduced.push(reduce(item, ancestors));
  } catch (error) {
    throw error instanceof UnstorableError ? error.under(`[${reduced.length}]`) : error;
  }
  return reduced;
}

function reduceEntries(members: object, ancestors: object[]): unknown[] {
  return Object.entries(members).map(([key, member]) => {
    try {
      return [reduce(key, ancestors), reduce(member, ancestors)];
    } catch (error) {
      throw error instanceof UnstorableError ? error.under(`.${key}`) : error;
    }
  });
}

function reduceMembers(members: object, ancestors: object[]): unknown {
  const reduced: Record<string, unknown> = {};
  for (const key of Object.keys(members)) {
    // The packer looks at these two names itself, and writes every name as UTF-8.
    if (key === "__proto__" || key === "constructor" || !key.isWellFormed()) {
      return new Tagged("Object", reduceEntries(members, ancestors));
    }
    const member = (members as Record<string, unknown>)[key];
    if (member === undefined) continue;
    try {
      reduced[key] = reduce(member, ancestors);
    } catch (error) {
      throw error instanceof UnstorableError ? error.under(`.${key}`) : error;
    }
  }
  return reduced;
}

/** @throws UnstorableError */
export function encode(value: unknown): Uint8Array {
  const bytes = packr.pack(reduce(value, []));
  // The packer would go on with buffers as large as the largest value that it has ever met.
  if (bytes.buffer.byteLength > 4 * POOL_BYTES) packr.useBuffer(Buffer.allocUnsafeSlow(POOL_BYTES));
  return bytes;
}

export function decode<T>(bytes: Uint8Array): T {
  return packr.unpack(Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)) as T;
}
