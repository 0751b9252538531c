import type { Msg } from "../../model/message.js";
import { expressionFailure, faultOrRethrow, malformed } from "../faults.js";
import type { PipelineHost } from "../host.js";
import { Query } from "../jsonata/query.js";
import { CHUNK_PARTS, type ParsedDocument } from "../reader.js";
import { nextSlice, sliceIsSpent } from "../time-slice.js";
import { hasContainer, meetsEmptyList, schemaAllowsNone } from "./empty-values.js";
import type { StageSettings } from "./spec.js";

type Validate = (document: unknown) => void;

/** Splits an interchange that is a plain value, such as parsed JSON, by the JSONata in the `split` setting. */
export class ValueSplitter {
  /** Without a query, the whole interchange is the only document. */
  constructor(
    private readonly query?: Query,
    private readonly allowEmpty = false,
  ) {}

  /** @throws SettingError */
  static open(host: Pick<PipelineHost, "jsonata">, { split, allowEmpty }: StageSettings): ValueSplitter {
    return new ValueSplitter(split ? new Query(host, "split", split) : undefined, allowEmpty);
  }

  /** `validate` throws the fault of a bad document, which is then given with that document. */
  async *parts(msg: Msg, interchange: unknown, validate?: Validate): AsyncGenerator<ParsedDocument[]> {
    const documents = await this.select(msg, interchange, validate);
    for (let start = 0; start < documents.length; start += CHUNK_PARTS) {
      while (sliceIsSpent()) await nextSlice();
      yield documents.slice(start, start + CHUNK_PARTS).map((payload, index) => {
        const part: ParsedDocument = { payload, place: `Document ${start + index + 1}` };
        if (start + index === 0) part.envelope = { payload: interchange };
        try {
          validate?.(payload);
          return part;
        } catch (error) {
          return { ...part, fault: faultOrRethrow(error) };
        }
      });
    }
  }

  private async select(msg: Msg, interchange: unknown, validate?: Validate): Promise<unknown[]> {
    if (!this.query) return [interchange];
    const selected = await this.query.evaluate(msg, interchange).catch((error) => {
      throw expressionFailure(error, "malformed", "The split setting's expression failed on this document.");
    });
    if (Array.isArray(selected)) return selected;
    if (selected !== undefined && selected !== null) return [selected];
    const starts = this.query.startsIn(msg, interchange);
    if (starts.some(({ value, path }) => meetsEmptyList(value, path))) return [];
    const containers = starts.filter(({ value, path }) => hasContainer(value, path));
    if (containers.length > 0 && this.allowEmpty) return [];
    if (
      validate &&
      containers.some(({ value, path }) => value === interchange && schemaAllowsNone(validate, value, path))
    )
      return [];
    const advice = containers.length > 0 ? ", or turn on allowEmpty if a message may hold no documents" : "";
    throw malformed(`The split setting selects nothing in this document: check its path${advice}.`);
  }
}
