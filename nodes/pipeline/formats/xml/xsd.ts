import { readFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { ErrorDetail, XsdValidator } from "libxml2-wasm" with { "resolution-mode": "import" };
import { SettingError } from "../../../settings/fields.js";
import { failure, withSettingError } from "../../faults.js";
import type { Imports, SourceFile } from "../../source-file.js";
import { parseXml, typeOf, xmlText, type Libxml2, type XmlDocument } from "./parse.js";

interface Compiled {
  namespace: string;
  document: XmlDocument;
  validator: XsdValidator;
}

/** libxml2 takes a location for a URL, where Windows tools write a path with backslashes and spaces. */
const schemaText = (bytes: Uint8Array): string =>
  xmlText(bytes).replace(/(?<=\sschemaLocation\s*=\s*)("[^"]*"|'[^']*')/g, (location) =>
    location.replaceAll("\\", "/").replace(/[^!-~]+/g, encodeURIComponent),
  );

function compile(lib: Libxml2, { setting, path, bytes }: SourceFile, imports: Imports): Compiled {
  const document = withSettingError(setting, path, () => parseXml(lib, schemaText(bytes), pathToFileURL(path).href));
  const missing = new Set<string>();
  const open = (url: string): number | undefined => {
    try {
      const content = imports.get(url) ?? Buffer.from(schemaText(readFileSync(fileURLToPath(url))));
      imports.set(url, content);
      return lib.openBuffer(content);
    } catch {
      missing.add(url);
      return undefined;
    }
  };
  // libxml2 can reach files only while a schema is compiled, so never for a message.
  lib.xmlRegisterInputProvider({
    match: () => true,
    open,
    read: lib.readBuffer,
    close: (fd) => (lib.closeBuffer(fd), true),
  });
  try {
    const namespace = String(document.eval("string(/*/@targetNamespace)"));
    return { namespace, document, validator: lib.XsdValidator.fromDoc(document) };
  } catch (error) {
    document.dispose();
    if (!(error instanceof lib.XmlError)) throw error;
    const first = error instanceof lib.XmlLibError ? error.details.find(({ level }) => level > 1) : undefined;
    const cause =
      missing.size > 0
        ? `it needs ${[...missing].join(", ")}, which cannot be read; only local files are loaded`
        : `${first?.line ? `line ${first.line}: ` : ""}${(first ?? error).message.trim()}`;
    throw new SettingError(setting, `${path} is not a usable XML schema: ${cause}`);
  } finally {
    lib.xmlCleanupInputProvider();
  }
}

const withoutNamespaces = (names: string): string => names.replace(/\{[^}]*\}/g, "");

/** libxml2's message quotes values, so only names are taken from it, and only where no value comes before them. */
function explain({ message, line }: ErrorDetail): string {
  const [, element, attribute, said = ""] = /^Element '([^']*)'(?:, attribute '([^']*)')?: (.*)/s.exec(message) ?? [];
  const names = (pattern: RegExp): string => withoutNamespaces(pattern.exec(said)?.[1] ?? "");
  const expected = names(/^(?:This element is not|Missing child)[^.]*\. Expected is (?:one of )?\( (.*) \)/);
  const wanted = expected && `; the schema expects ${expected.includes(",") ? "one of " : ""}${expected}`;
  const lacking = names(/^The attribute '([^']*)' is required/);
  const facet = names(/^\[facet '(\w+)'\]/);
  let cause = "does not fit the schema";
  if (said.startsWith("This element is not expected")) cause = `is not expected there${wanted}`;
  else if (said.startsWith("Missing child")) cause = `lacks a child element${wanted}`;
  else if (lacking) cause = `lacks the attribute ${lacking}`;
  else if (facet) cause = `has a value that breaks the schema's ${facet} rule`;
  else if (/^The attribute '[^']*' is not allowed/.test(said)) cause = "is not allowed";
  else if (said.includes("is not a valid value")) cause = "has a value that does not fit its type";
  const subject = element ? `${attribute ? `attribute ${attribute} of ` : ""}element ${element}` : "it";
  return `The document is not valid at line ${line}: ${withoutNamespaces(subject)} ${cause}.`;
}

const PADDED_DATE = /: '(\s+[-+\w:.]+\s*|[-+\w:.]+\s+)' is not a valid value of /;

/** XSD allows space around a date, a time or a duration, and libxml2 does not. Those are checked again without it. */
function validate(lib: Libxml2, validator: XsdValidator, document: XmlDocument): void {
  try {
    validator.validate(document);
  } catch (error) {
    const details = error instanceof lib.XmlValidateError ? error.details : [];
    const refused = new Set(details.flatMap(({ message }) => PADDED_DATE.exec(message)?.[1] ?? []));
    if (refused.size === 0) throw error;
    const padded = ["//text()", "//@*"]
      .flatMap((nodes) => document.find(`${nodes}[normalize-space() and . != normalize-space()]`))
      .filter(({ content }) => refused.has(content))
      .map((node) => ({ node: node as { content: string }, content: node.content }));
    for (const { node, content } of padded) node.content = content.trim();
    try {
      validator.validate(document);
    } finally {
      for (const { node, content } of padded) node.content = content;
    }
  }
}

export class XsdSet {
  private readonly schemas: Compiled[] = [];

  constructor(private readonly lib: Libxml2) {}

  add(source: SourceFile, imports: Imports): void {
    this.schemas.push(compile(this.lib, source, imports));
  }

  /** Checks against the first schema that declares the root, one of the root's own namespace before one that imports it. */
  check(document: XmlDocument): void {
    if (this.schemas.length === 0) return;
    const { root } = document;
    const own = this.schemas.filter(({ namespace }) => namespace === root.namespaceUri);
    for (const { validator } of new Set([...own, ...this.schemas])) {
      try {
        return validate(this.lib, validator, document);
      } catch (error) {
        if (!(error instanceof this.lib.XmlValidateError)) throw error;
        const [first] = error.details;
        if (!first || /^Element '[^']*': No matching global declaration.* validation root/.test(first.message))
          continue;
        const detail = error.details.slice(0, 10).map(({ line, message }) => `Line ${line}: ${message}`);
        throw failure("invalid", explain(first), detail.join(""), typeOf(root));
      }
    }
    const type = typeOf(root);
    throw failure("unknown-type", `No schema declares the root element ${type.slice(0, 300)}.`, undefined, type);
  }

  close(): void {
    for (const { validator, document } of this.schemas.splice(0)) {
      validator.dispose();
      document.dispose();
    }
  }
}
