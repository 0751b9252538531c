import { isRecord, type Msg } from "../../model/message.js";
import { withSettingError } from "../faults.js";
import type { Evaluate, PipelineHost } from "../host.js";
import { isRaw } from "../text.js";
import { lookingUpIn, rootNamesIn, type RootName } from "./root-names.js";

const NAME = /[\p{L}_][\p{L}\p{N}_]*|`[^`]*`/gu;
const LEADING_PATH = new RegExp(String.raw`^(\$\$?\.)?(${NAME.source})(\.(${NAME.source}))*`, "u");
const PLAIN_PATH = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/;
const QUOTED = /"[^"]*"|'[^']*'/g;
const KEYWORDS = new Set(["true", "false", "null", "msg"]);
/** The name of the variable that holds the message. */
const MESSAGE = "_esbMessage";

const hasFields = (document: unknown): document is Record<string, unknown> => isRecord(document) && !isRaw(document);

/** A list has the fields of its items. */
const hasField = (value: unknown, name: string): boolean =>
  Array.isArray(value) ? value.some((item) => hasField(item, name)) : hasFields(value) && Object.hasOwn(value, name);

const isOnlyInMessage = (name: string, msg: Msg, document: unknown): boolean =>
  Object.hasOwn(msg, name) && !hasField(document, name);

/**
 * A JSONata promotion or split. It sees the document's own fields, and beside them those properties of the message
 * that it names, with the document as `payload`. So `id` and `payload.id` are the same, and `$` is the document.
 */
export class Query {
  /** The expression as it is compiled for each set of names that it takes from the message. */
  private readonly compiled = new Map<string, Evaluate>();
  private readonly rootNames: RootName[];
  /** The names that the expression may look up at its top level. */
  private readonly names: Set<string>;
  /** The field names that the expression starts with. */
  private readonly path: string[];
  /** The expression is nothing but that path, which is quicker to follow here than in JSONata. */
  private readonly isPlain: boolean;
  /** It says `msg`, other than for its payload. */
  private readonly saysMessage: boolean;

  constructor(
    private readonly host: Pick<PipelineHost, "jsonata">,
    setting: string,
    private readonly source: string,
  ) {
    const expression = withSettingError(setting, { key: "notJsonata" }, () => host.jsonata(source));
    this.compiled.set("", expression);
    this.rootNames = rootNamesIn(source, expression.tree);
    this.names = new Set(source.replace(QUOTED, "").match(/(?<!\w\.|[\w$])[A-Za-z_]\w*/g));
    const start = LEADING_PATH.exec(source)?.[0];
    this.path = start?.match(NAME)?.map((name) => name.replaceAll("`", "")) ?? [];
    this.isPlain = PLAIN_PATH.test(source) && !this.path.some((name) => KEYWORDS.has(name));
    this.saysMessage = this.names.has("msg") && /\bmsg\b(?!\.payload\b)/.test(source);
  }

  /** Whether it may read more of this message than the document, which is its payload. */
  readsBeyondDocument(msg: Msg): boolean {
    return (
      this.saysMessage || [...this.names].some((name) => name !== "payload" && isOnlyInMessage(name, msg, msg.payload))
    );
  }

  /** The inputs to evaluate the expression against. The next is tried if one gives nothing. */
  private inputs(message: Msg, document: unknown): unknown[] {
    const fromMessage = [...this.names].filter((name) => Object.hasOwn(message, name));
    if (fromMessage.length === 0 || !hasFields(document)) return [document];
    const input = { ...Object.fromEntries(fromMessage.map((name) => [name, message[name]])), ...document };
    if (!this.names.has("payload") || !Object.hasOwn(document, "payload")) return [input];
    return [{ ...input, payload: document }, input];
  }

  /** The names that no input can hold: `msg`, and beside a text, a number or a list also the message's properties. */
  private namesOutside(msg: Msg, document: unknown): RootName[] {
    return this.rootNames.filter(
      ({ name }) =>
        name === "msg" || (!hasFields(document) && (name === "payload" || isOnlyInMessage(name, msg, document))),
    );
  }

  private expressionFor(outside: RootName[]): Evaluate {
    const key = outside.map(({ start }) => start).join();
    const expression = this.compiled.get(key) ?? this.host.jsonata(lookingUpIn(MESSAGE, this.source, outside));
    this.compiled.set(key, expression);
    return expression;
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
    const message: Msg = { ...msg, payload: document };
    const outside = this.namesOutside(msg, document);
    for (const input of this.inputs(message, document)) {
      const direct = this.isPlain ? this.follow(outside.length > 0 ? message : input) : undefined;
      const value = direct?.arrived
        ? direct.value
        : await this.expressionFor(outside)(input, { [MESSAGE]: { ...message, msg: message } });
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
