import { isRecord, type Msg } from "../../model/message.js";
import { withSettingError } from "../faults.js";
import type { Evaluate, PipelineHost } from "../host.js";
import { isRaw } from "../text.js";

const NAME = /[\p{L}_][\p{L}\p{N}_]*|`[^`]*`/gu;
const LEADING_PATH = new RegExp(String.raw`^(\$\$?\.)?(${NAME.source})(\.(${NAME.source}))*`, "u");
const PLAIN_PATH = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/;
const QUOTED = /"[^"]*"|'[^']*'/g;
const KEYWORDS = new Set(["true", "false", "null", "msg"]);

/**
 * A JSONata promotion or split. It sees the document's own fields, and beside them those properties of the message
 * that it names, with the document as `payload`. So `id` and `payload.id` are the same, and `$` is the document.
 */
export class Query {
  private readonly expression: Evaluate;
  /** The names that the expression may look up at its top level. */
  private readonly names: Set<string>;
  /** The field names that the expression starts with. */
  private readonly path: string[];
  /** The expression is nothing but that path, which is quicker to follow here than in JSONata. */
  private readonly isPlain: boolean;
  /** It says `msg`, other than for its payload. */
  private readonly saysMessage: boolean;
  /** It takes the document as a whole, by `$` or by a function that is given nothing. */
  private readonly saysDocument: boolean;

  constructor(host: Pick<PipelineHost, "jsonata">, setting: string, source: string) {
    this.expression = withSettingError(setting, { key: "notJsonata" }, () => host.jsonata(source));
    this.names = new Set(source.replace(QUOTED, "").match(/(?<!\w\.|[\w$])[A-Za-z_]\w*/g));
    const start = LEADING_PATH.exec(source)?.[0];
    this.path = start?.match(NAME)?.map((name) => name.replaceAll("`", "")) ?? [];
    this.isPlain = PLAIN_PATH.test(source) && !this.path.some((name) => KEYWORDS.has(name));
    this.saysMessage = this.names.has("msg") && /\bmsg\b(?!\.payload\b)/.test(source);
    this.saysDocument = /\$(?![\w$])|\$(?!now|millis|random)\w+\(\s*\)/.test(source.replace(QUOTED, ""));
  }

  /** Whether it may read more of this message than the document, which is its payload. */
  readsBeyondDocument(msg: Msg): boolean {
    const { payload } = msg;
    const isField = (name: string): boolean =>
      name === "payload" || (isRecord(payload) && Object.hasOwn(payload, name));
    return this.saysMessage || [...this.names].some((name) => Object.hasOwn(msg, name) && !isField(name));
  }

  /** The inputs to evaluate the expression against. The next is tried if one gives nothing. */
  private inputs(msg: Msg, document: unknown): unknown[] {
    const message: Msg = { ...msg, payload: document };
    // Node-RED gives an expression that says `msg` the object { msg }.
    if (this.names.has("msg")) return [message];
    const fromMessage = [...this.names].filter((name) => Object.hasOwn(message, name));
    if (fromMessage.length === 0) return [document];
    if (!isRecord(document) || isRaw(document)) {
      if (this.names.has("payload")) return [message];
      // An expression such as `"in/" & topic` gives a value even where it finds nothing, which would end the search.
      return this.saysDocument || this.namesFieldIn(document) ? [document, message] : [message, document];
    }
    const input = { ...Object.fromEntries(fromMessage.map((name) => [name, message[name]])), ...document };
    if (!this.names.has("payload") || !Object.hasOwn(document, "payload")) return [input];
    return [{ ...input, payload: document }, input];
  }

  private namesFieldIn(value: unknown): boolean {
    if (Array.isArray(value)) return value.some((item) => this.namesFieldIn(item));
    return isRecord(value) && [...this.names].some((name) => Object.hasOwn(value, name));
  }

  /** Follows the leading names as far as the first list, from where only JSONata knows the way. */
  private follow(input: unknown): { value: unknown; arrived: boolean } {
    let value = input;
    for (const name of this.path) {
      if (Array.isArray(value)) return { value, arrived: false };
      value = isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    }
    return { value, arrived: true };
  }

  async evaluate(msg: Msg, document: unknown): Promise<unknown> {
    for (const input of this.inputs(msg, document)) {
      const direct = this.isPlain ? this.follow(input) : undefined;
      const value = direct?.arrived ? direct.value : await this.expression(input);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** The values that the expression may start from, each with the field names that it follows first. */
  startsIn(msg: Msg, document: unknown): { value: unknown; path: string[] }[] {
    const path = this.path[0] === "msg" ? this.path.slice(1) : this.path;
    const [first = ""] = path;
    const inDocument = { value: document, path };
    if (first === "payload") {
      const hasOwnPayload = isRecord(document) && Object.hasOwn(document, first);
      return [{ value: document, path: path.slice(1) }, ...(hasOwnPayload ? [inDocument] : [])];
    }
    return Object.hasOwn(msg, first) ? [inDocument, { value: msg, path }] : [inDocument];
  }
}
