import { isRecord, type Msg } from "../../model/message.js";
import { withSettingError } from "../source-file.js";
import type { Evaluate, PipelineHost } from "../host.js";
import { isRaw } from "../text.js";

const PLAIN_PATH = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*/;
const KEYWORDS = new Set(["true", "false", "null", "msg"]);

/**
 * A JSONata promotion or split. It sees the document's own fields, and beside them those properties of the message
 * that it names, with the document as `payload`. So `id` and `payload.id` are the same, and `$` is the document.
 */
export class Query {
  private readonly evaluate: Evaluate;
  private readonly names: Set<string>;
  /** The field names that the expression starts with. */
  private readonly path: string[];
  private readonly isPlain: boolean;

  constructor(host: Pick<PipelineHost, "jsonata">, setting: string, source: string) {
    this.evaluate = withSettingError(setting, "is not valid JSONata", () => host.jsonata(source));
    this.names = new Set(source.replace(/"[^"]*"|'[^']*'/g, "").match(/(?<!\w\.|[\w$])[A-Za-z_]\w*/g));
    const start = PLAIN_PATH.exec(source)?.[0];
    this.path = start?.split(".") ?? [];
    this.isPlain = start === source && !this.path.some((name) => KEYWORDS.has(name));
  }

  /** What to evaluate against: the next is tried if one gives nothing. */
  private views(msg: Msg, document: unknown): unknown[] {
    const message: Msg = { ...msg, payload: document };
    // Node-RED gives an expression that says `msg` the object { msg }.
    if (this.names.has("msg")) return [message];
    const borrowed = [...this.names].filter((name) => Object.hasOwn(message, name));
    if (borrowed.length === 0) return [document];
    if (!isRecord(document) || isRaw(document)) return this.names.has("payload") ? [message] : [document, message];
    const view = { ...Object.fromEntries(borrowed.map((name) => [name, message[name]])), ...document };
    if (!this.names.has("payload") || !Object.hasOwn(document, "payload")) return [view];
    return [{ ...view, payload: document }, view];
  }

  /** Follows the leading names as far as the first list, from where only JSONata knows the way. */
  private follow(view: unknown): { value: unknown; arrived: boolean } {
    let value = view;
    for (const name of this.path) {
      if (Array.isArray(value)) return { value, arrived: false };
      value = isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    }
    return { value, arrived: true };
  }

  async in(msg: Msg, document: unknown): Promise<unknown> {
    for (const view of this.views(msg, document)) {
      const direct = this.isPlain ? this.follow(view) : undefined;
      const value = direct?.arrived ? direct.value : await this.evaluate(view);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** Whether the expression gave nothing because it starts from a list that is there and empty. */
  startsEmpty(msg: Msg, document: unknown): boolean {
    const views = this.path[0] === "msg" ? [{ msg: { ...msg, payload: document } }] : this.views(msg, document);
    return views.map((view) => this.follow(view).value).some((value) => Array.isArray(value) && value.length === 0);
  }
}
