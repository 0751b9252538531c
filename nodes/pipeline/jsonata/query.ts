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
function hasPath(value: unknown, path: string[]): boolean {
  const [name, ...rest] = path;
  if (name === undefined) return true;
  if (Array.isArray(value)) return value.some((item) => hasPath(item, path));
  return hasFields(value) && Object.hasOwn(value, name) && hasPath(value[name], rest);
}

const hasField = (value: unknown, name: string): boolean => hasPath(value, [name]);

/** One evaluation: its input, and the names that it looks up in the message instead. */
interface Attempt {
  input: unknown;
  outside: RootName[];
}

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
  /** It uses its input other than by a name, as with `$` alone. */
  private readonly takesWhole: boolean;
  /** The names that the expression may look up at its top level. */
  private readonly names: Set<string>;
  /** The field names that the expression starts with. */
  private readonly path: string[];
  /** The expression is nothing but that path, which is quicker to follow here than in JSONata. */
  private readonly isPlain: boolean;
  /** It says `msg`, other than for its payload. */
  private readonly saysMessage: boolean;

  /** With `fieldsHide`, a document's own field `payload` or `msg` is meant also where the other reading finds something. */
  constructor(
    private readonly host: Pick<PipelineHost, "jsonata">,
    setting: string,
    private readonly source: string,
    private readonly fieldsHide = false,
  ) {
    const expression = withSettingError(setting, { key: "notJsonata" }, () => host.jsonata(source));
    this.compiled.set("", expression);
    ({ names: this.rootNames, takesWhole: this.takesWhole } = rootNamesIn(source, expression.tree));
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

  /** Whether this `payload` or `msg` is the document's own field of that name. The names that follow it tell. */
  private isOwnField({ name, path }: RootName, message: Msg): boolean {
    const document = message.payload;
    const isMsg = name === "msg";
    if (!(isMsg || (name === "payload" && hasFields(document))) || !hasPath(document, [name, ...path])) return false;
    return this.fieldsHide || (isMsg && path.length === 0) || !hasPath(isMsg ? message : document, path);
  }

  /** The input for an expression that reaches the document only through the message, and so needs no second one. */
  private messageAsInput(message: Msg): Msg | undefined {
    const { rootNames } = this;
    const document = message.payload;
    if (this.takesWhole || rootNames.length === 0) return undefined;
    if (rootNames.every((each) => each.name === "msg" && !this.isOwnField(each, message))) return { msg: message };
    if (hasFields(document) || !rootNames.some(({ name }) => name === "payload")) return undefined;
    const needsMore = ({ name }: RootName): boolean =>
      name === "msg" || (!Object.hasOwn(message, name) && hasField(document, name));
    return rootNames.some(needsMore) ? undefined : message;
  }

  /** Whether the input cannot hold the name: a field may have taken it, and a text, a number or a list holds none. */
  private isOutside(root: RootName, message: Msg): boolean {
    const { name, isInItems } = root;
    const document = message.payload;
    if ((isInItems && Array.isArray(document)) || this.isOwnField(root, message)) return false;
    if (name === "msg") return true;
    if (name === "payload") return !hasFields(document) || Object.hasOwn(document, name);
    return !hasFields(document) && isOnlyInMessage(name, message, document);
  }

  /** The next is tried if one gives nothing. */
  private attempts(message: Msg): Attempt[] {
    const input = this.messageAsInput(message);
    if (input) return [{ input, outside: [] }];
    const document = message.payload;
    const outside = this.rootNames.filter((each) => this.isOutside(each, message));
    const fromMessage = [...this.names].filter((name) => Object.hasOwn(message, name));
    if (fromMessage.length === 0 || !hasFields(document)) return [{ input: document, outside }];
    const both = { ...Object.fromEntries(fromMessage.map((name) => [name, message[name]])), ...document };
    const withOwnPayload = outside.filter(({ name }) => name !== "payload");
    const readings = withOwnPayload.length < outside.length ? [outside, withOwnPayload] : [outside];
    return readings.map((each) => ({ input: both, outside: each }));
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
    for (const { input, outside } of this.attempts(message)) {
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
