import { inspect } from "node:util";
import type { Msg, Properties } from "../model/message.js";
import { SettingError } from "../settings/fields.js";
import type { StageSettings } from "./formats/spec.js";
import { expressionFailure, failure, withSettingError } from "./faults.js";
import type { ParsedDocument } from "./reader.js";
import type { PipelineHost } from "./host.js";
import { Query } from "./jsonata/query.js";
import { PROPERTY_TYPES } from "./property-types.js";

type Promotion = StageSettings["promote"][number];

/** The bus sets these itself, and routes trust them. */
const RESERVED = /^(Party|ReceivePortName|ErrorReport\..*|__proto__)$/;

/** Of several promotions of one name, the first that has a value wins. */
function add(properties: Properties, { name, type }: Promotion, value: unknown, documentType?: string): void {
  if (value === undefined || value === null || Object.hasOwn(properties, name)) return;
  if (type !== "string" && typeof value === "string" && value.trim() === "") return;
  const { convert, wanted } = PROPERTY_TYPES[type];
  const converted = convert(value);
  if (converted === undefined) {
    const detail = `The value is ${inspect(value, { depth: 1, maxArrayLength: 5, maxStringLength: 200 })}.`;
    throw failure("invalid", `The promoted property ${name} must be ${wanted}.`, detail, documentType);
  }
  properties[name] = converted;
}

/** Takes the values that a port's `promote` list names out of a document, as properties that routes can filter on. */
export class Promoter {
  private readonly promotions: Promotion[];
  private readonly queries: (Query | undefined)[];

  constructor(
    { promote }: StageSettings,
    private readonly host: PipelineHost,
  ) {
    this.promotions = promote;
    this.queries = promote.map(({ name, kind, expression }, index) => {
      const setting = `promote[${index + 1}]`;
      if (RESERVED.test(name)) throw new SettingError(`${setting}.name`, `${name} is set by the bus itself`);
      if (kind === "msg")
        withSettingError(`${setting}.expression`, "is not a msg path", () => host.property({}, expression));
      return kind === "jsonata" ? new Query(host, `${setting}.expression`, expression) : undefined;
    });
  }

  /** The quick way, with no promise. It needs every promotion to be a `msg` path, and the payload to be unchanged. */
  fromMessage(msg: Msg): Properties {
    const properties: Properties = {};
    for (const promotion of this.promotions) add(properties, promotion, this.host.property(msg, promotion.expression));
    return properties;
  }

  async from(msg: Msg, { payload, type, selected, object }: ParsedDocument): Promise<Properties> {
    const properties: Properties = {};
    for (const [index, promotion] of this.promotions.entries()) {
      let value = selected?.[index];
      if (promotion.kind === "msg") value = this.host.property({ ...msg, payload }, promotion.expression);
      if (promotion.kind === "jsonata") {
        value = await this.queries[index]?.evaluate(msg, object ?? payload).catch((error) => {
          const description = `The expression for the promoted property ${promotion.name} failed.`;
          throw expressionFailure(error, "invalid", description, type);
        });
      }
      add(properties, promotion, value, type);
    }
    return properties;
  }
}
