import { inspect } from "node:util";
import type { Msg, Properties, PropertyValue } from "../model/message.js";
import type { EnvelopeValues } from "../model/pipeline.js";
import type { StageSettings } from "./formats/spec.js";
import { expressionFailure, failure, withSettingError } from "./faults.js";
import type { ParsedDocument } from "./reader.js";
import type { PipelineHost } from "./host.js";
import { textIn } from "./inside-bytes.js";
import { Query } from "./jsonata/query.js";
import { PROPERTY_TYPES } from "./property-types.js";

type Promotion = StageSettings["promote"][number] & {
  index: number;
  /** How many promotions of the same name come before it. */
  rank: number;
  query?: Query;
  isLenient: boolean;
};

/** The value in the promotion's type, or nothing if there is none to promote. */
function converted(
  { name, type, isLenient }: Promotion,
  value: unknown,
  documentType?: string,
): PropertyValue | undefined {
  if (value === undefined || value === null) return undefined;
  if (type !== "string" && typeof value === "string" && value.trim() === "") return undefined;
  const { convert, wanted } = PROPERTY_TYPES[type];
  const result = convert(value);
  if (result !== undefined) return result;
  if (isLenient) return PROPERTY_TYPES.string.convert(value);
  const detail = `The value is ${inspect(value, { depth: 1, maxArrayLength: 5, maxStringLength: 200 })}.`;
  throw failure("invalid", `The promoted property ${name} must be ${wanted}.`, detail, documentType);
}

/** Of several promotions of one name, the first that has a value wins. */
function add(properties: Properties, promotion: Promotion, value: unknown, documentType?: string): void {
  if (Object.hasOwn(properties, promotion.name)) return;
  const result = converted(promotion, value, documentType);
  if (result !== undefined) properties[promotion.name] = result;
}

/** Takes the values that a port's `promote` list names out of a document, as properties that routes can filter on. */
export class Promoter {
  private readonly promotions: Promotion[];

  /** If it `isLenient`, a value that does not fit its type is promoted as text, and an expression that fails gives none. */
  constructor(
    { promote }: StageSettings,
    private readonly host: PipelineHost,
    isLenient = false,
  ) {
    this.promotions = promote.map((promotion, index) => {
      const { name, kind, expression } = promotion;
      const setting = `promote[${index + 1}]`;
      if (kind === "msg")
        withSettingError(`${setting}.expression`, { key: "notMsgPath", values: { value: expression } }, () =>
          host.property({}, expression),
        );
      const query = kind === "jsonata" ? new Query(host, `${setting}.expression`, expression) : undefined;
      const rank = promote.slice(0, index).filter((earlier) => earlier.name === name).length;
      return { ...promotion, index, rank, query, isLenient };
    });
  }

  /** The quick way, with no promise. It needs every promotion to be a `msg` path, and the payload to be unchanged. */
  fromMessage(msg: Msg): Properties {
    const properties: Properties = {};
    for (const promotion of this.promotions) add(properties, promotion, this.valueAt(msg, promotion.expression));
    return properties;
  }

  /** `envelope` is what its envelope gave. A document that was not split from one is its own envelope. */
  async from(msg: Msg, document: ParsedDocument, envelope?: EnvelopeValues): Promise<Properties> {
    const properties: Properties = {};
    for (const promotion of this.promotions) {
      const { name, scope, rank, query } = promotion;
      if (scope === "envelope" && envelope) {
        const kept = Object.hasOwn(envelope, name) ? envelope[name] : undefined;
        if (kept && kept.rank <= rank) add(properties, promotion, kept.value, document.type);
        continue;
      }
      const seen = scope === "envelope" ? (document.envelope ?? document) : document;
      const value = this.valueOf(promotion, msg, seen);
      add(properties, promotion, query ? await value : value, document.type);
    }
    return properties;
  }

  /**
   * Gives the function that promotes from the envelopes of one interchange. That gives nothing if no promotion reads
   * them, and a fault that it throws is that of the whole interchange.
   */
  forEnvelopesOf(msg: Msg): (envelope: ParsedDocument) => Promise<EnvelopeValues | undefined> {
    const promotions = this.promotions.filter(({ scope }) => scope === "envelope");
    const known = new Map<Promotion, unknown>();
    return async (envelope) => {
      if (promotions.length === 0) return undefined;
      const isNew = known.size === 0 || (envelope.object ?? envelope.payload) !== undefined;
      const values: EnvelopeValues = {};
      for (const promotion of promotions) {
        const { name, kind, rank } = promotion;
        if (isNew || kind === "xpath") known.set(promotion, await this.valueOf(promotion, msg, envelope));
        if (Object.hasOwn(values, name)) continue;
        const value = converted(promotion, known.get(promotion), envelope.type);
        if (value !== undefined) values[name] = { value, rank };
      }
      return values;
    };
  }

  /** Whether the property can have come of nothing but the document, which is the message's payload. */
  isFromDocument(property: string, msg: Msg): boolean {
    return this.promotions.every(({ name, scope, kind, expression, query }) => {
      if (name !== property) return true;
      if (scope === "envelope") return false;
      return kind === "msg" ? /^payload\b/.test(expression) : !query?.readsBeyondDocument(msg);
    });
  }

  /** A payload of bytes is promoted as its text. */
  private valueAt(msg: Msg, path: string): unknown {
    const value = this.host.property(msg, path);
    return value === msg.payload ? (textIn(msg) ?? value) : value;
  }

  /** It is a promise where the promotion has a `query`. */
  private valueOf(promotion: Promotion, msg: Msg, { payload, type, selected, object }: ParsedDocument): unknown {
    const { name, kind, expression, index, query } = promotion;
    if (kind === "msg") return this.valueAt({ ...msg, payload }, expression);
    if (!query) return selected?.[index];
    return query.evaluate(msg, object ?? payload).catch((error) => {
      if (promotion.isLenient) return undefined;
      throw expressionFailure(error, "invalid", `The expression for the promoted property ${name} failed.`, type);
    });
  }
}
