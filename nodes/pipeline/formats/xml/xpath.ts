import type { XmlXPath } from "libxml2-wasm" with { "resolution-mode": "import" };
import { SettingError } from "../../../settings/fields.js";
import { withSettingError } from "../../faults.js";
import { withXml, type Libxml2, type XmlDocument, type XmlNode } from "./parse.js";

export type Namespaces = Record<string, string>;

export interface Expression {
  setting: string;
  source: string;
}

/** XPath 1.0's functions, and the node tests and operators that can also stand before a bracket. */
const CALLABLE = new Set(
  `last position count id local-name namespace-uri name string concat starts-with contains substring-before
  substring-after substring string-length normalize-space translate boolean not true false lang number sum floor
  ceiling round node text comment processing-instruction and or div mod`.split(/\s+/),
);

/** Finds an unknown prefix or function at deploy. libxml2 notices one only when a document leads it to that step. */
function checkNames({ setting, source }: Expression, namespaces: Namespaces): void {
  const code = source.replace(/"[^"]*"|'[^']*'/g, "''");
  for (const [, name = "", next] of code.matchAll(/([\p{L}_][\p{L}\p{N}_.-]*)(:(?!:)|\s*\()?/gu)) {
    if (next === ":" && name !== "xml" && !Object.hasOwn(namespaces, name)) {
      throw new SettingError(setting, `the prefix "${name}" is not in the namespaces list`);
    }
    if (next?.endsWith("(") && !CALLABLE.has(name)) throw new SettingError(setting, `XPath 1.0 has no ${name}()`);
  }
  if (code.includes("$")) throw new SettingError(setting, "an XPath here has no variables");
}

export class XPath {
  readonly selectsNodes: boolean;
  private readonly compiled: XmlXPath;
  /** Selects only the first node, since the library makes an object for each that it gives. */
  private readonly first?: XmlXPath;
  private readonly relative: boolean;

  constructor(lib: Libxml2, expression: Expression, namespaces: Namespaces) {
    const { setting, source } = expression;
    this.relative = !source.startsWith("/");
    this.compiled = withSettingError(setting, "is not valid XPath 1.0", () => lib.XmlXPath.compile(source, namespaces));
    checkNames(expression, namespaces);
    const tried = withSettingError(setting, "is not valid XPath 1.0", () =>
      withXml(lib, "<_/>", (empty) => this.evaluate(empty)),
    );
    this.selectsNodes = Array.isArray(tried);
    if (this.selectsNodes) this.first = lib.XmlXPath.compile(`(${source})[1]`, namespaces);
  }

  /** A relative path starts at the root element or, if it finds nothing there, names the root itself. */
  evaluate(document: XmlDocument, compiled = this.compiled): XmlNode[] | string | number | boolean {
    const result = document.eval(compiled);
    if (!this.relative || !Array.isArray(result) || result.length > 0) return result;
    return document.get("/")?.eval(compiled) ?? result;
  }

  /** The first node's text without the space around it, or what the expression computes; undefined for nothing. */
  valueIn(document: XmlDocument): unknown {
    const result = this.evaluate(document, this.first);
    if (Array.isArray(result)) return result[0]?.content.trim();
    return result === "" ? undefined : result;
  }

  close(): void {
    this.compiled.dispose();
    this.first?.dispose();
  }
}
