// A frame is the body of one request or response on a link: one MessagePack value. What comes in is checked against the
// shapes in protocol.ts before it is used. Members that a schema does not name are ignored.
import type { SchemaObject, ValidateFunction } from "ajv";
import { decode, encode } from "../../../store/codec.js";
import type { Acknowledgement, Envelope, Request } from "./protocol.js";

const text = { type: "string" };
/** A name is written to the store, whose text can hold neither a NUL nor half of a surrogate pair. */
const name = { type: "string", format: "name" };
const uuid = { type: "string", pattern: "^[\\da-f]{8}(-[\\da-f]{4}){3}-[\\da-f]{12}$" };
const flag = { type: "boolean" };
const record = { type: "object" };
const integer = { type: "integer", minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };
const count = { ...integer, minimum: 0 };

type Members = Record<string, SchemaObject>;

const listOf = (items: SchemaObject): SchemaObject => ({ type: "array", items });

function objectOf(required: Members, optional: Members = {}): SchemaObject {
  return { type: "object", required: Object.keys(required), properties: { ...required, ...optional } };
}

const error = objectOf({ code: integer, description: text });

const parcel = objectOf(
  { id: uuid, trace: uuid, properties: record, body: { buffer: true }, hops: count },
  {
    type: text,
    context: record,
    party: text,
    subscribers: listOf(text),
    spread: count,
    level: { enum: ["dead-letter", "error"] },
    failedAt: text,
    sealedFor: text,
    fromNotice: flag,
    cameWith: uuid,
    cameWithLast: uuid,
    cameAs: count,
    resubmission: uuid,
    isRegrouped: flag,
    keyedAt: { ...record, additionalProperties: text },
    splitFrom: listOf(objectOf({ interchange: text, number: { ...integer, minimum: 1 } }, { isLast: flag })),
  },
);

const dialog = objectOf(
  {
    sender: { enum: ["initiator", "target"] },
    fromService: name,
    contract: name,
    first: { ...integer, minimum: 1 },
    opens: flag,
  },
  { lifeLeft: count, ending: objectOf({}, { error }) },
);

const envelope = objectOf(
  { id: uuid, service: name, via: { ...listOf(name), minItems: 1 }, parcels: listOf(parcel) },
  { instance: name, path: listOf(name), dialog, batch: flag },
);

const REQUEST = {
  anyOf: [
    objectOf({ is: { const: "deliver" }, envelopes: listOf(envelope) }),
    objectOf({ is: { enum: ["principal", "wake"] } }),
  ],
};

const ACKNOWLEDGEMENT = {
  anyOf: [
    objectOf({ is: { const: "stored" }, instance: name, count }, { error }),
    objectOf({ is: { const: "kept" }, why: text }),
  ],
};

interface Validators {
  isRequest: ValidateFunction<Request>;
  isAcknowledgement: ValidateFunction<Acknowledgement>;
}

let validators: Validators | undefined;

/** Ajv is loaded with the first frame, since most brokers never talk to another. */
function compile(): Validators {
  const { Ajv } = require("ajv") as typeof import("ajv");
  const ajv = new Ajv({
    // The schemas are fixed, and to check them against the meta-schema would take longer than all the rest.
    meta: false,
    validateSchema: false,
    formats: { name: (value: string) => value.isWellFormed() && !value.includes("\0") },
    keywords: [
      { keyword: "buffer", schema: false, errors: false, validate: (value: unknown) => Buffer.isBuffer(value) },
    ],
  });
  return { isRequest: ajv.compile<Request>(REQUEST), isAcknowledgement: ajv.compile<Acknowledgement>(ACKNOWLEDGEMENT) };
}

export function frameOf(value: Request | Acknowledgement[] | boolean): Buffer {
  const bytes = encode(value);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Gives nothing for a frame that breaks the protocol. */
export function requestIn(frame: Buffer): Request | undefined {
  let value: unknown;
  try {
    value = decode(frame);
  } catch {
    return undefined;
  }
  validators ??= compile();
  return validators.isRequest(value) ? value : undefined;
}

export function isAcknowledgementOf({ parcels }: Envelope, value: unknown): value is Acknowledgement {
  validators ??= compile();
  return validators.isAcknowledgement(value) && (value.is === "kept" || value.count <= parcels.length);
}
