import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { SettingError } from "../../../settings/fields.js";
import { withSettingError } from "../../faults.js";
import type { SourceFile } from "../../source-file.js";
import { decode } from "../../text.js";
import { withXml, xmlText, type Libxml2, type XmlDocument, type XmlElement } from "../../formats/xml/parse.js";
import { asVersionOne, EXPRESSION_ATTRIBUTES } from "./version-one.js";

const NAMESPACES = {
  xsl: "http://www.w3.org/1999/XSL/Transform",
  msxsl: "urn:schemas-microsoft-com:xslt",
};
const STANDARD = /^http:\/\/www\.w3\.org\/(2001\/XMLSchema|2005\/xpath-functions(\/(map|array|math))?)$/;
const NODE_SET = [`${NAMESPACES.msxsl}#node-set`, "http://exslt.org/common#node-set"];
const RUNS_CONTENT = /(?<![\w.:$-])(?:fn:)?(transform|function-lookup|load-xquery-module)\s*[(#]/;
const LOOKUP =
  /(?<![\w.$-])(document|doc|doc-available|json-doc|unparsed-text(?:-lines|-available)?)\s*\(\s*(["'])(.*?)\2\s*[,)]/g;

/** A file that a stylesheet names: `href` as it is written, in the module at `from`. */
export interface Lookup {
  from: string;
  href: string;
  text: string;
}

/** A stylesheet and all that it needs, read once, as UTF-8 text by file URL. The main module comes first. */
export interface Stylesheet {
  modules: Map<string, string>;
  lookups: Lookup[];
  /** It asks for an output method other than XML. */
  writesText: boolean;
  /** The main module is XSLT 1.0. */
  versionOne: boolean;
  /** The parameters that declare a type, such as xs:integer. */
  typedParameters: string[];
}

/** Each XPath in the module, with the element whose namespaces it uses. */
function* expressionsOf(document: XmlDocument): Generator<{ code: string; element: XmlElement }> {
  for (const element of document.find("//*") as XmlElement[]) {
    const isInstruction = element.namespaceUri === NAMESPACES.xsl;
    for (const { name, value } of element.attrs) {
      if (isInstruction && EXPRESSION_ATTRIBUTES.test(name)) yield { code: value, element };
      else for (const [code] of value.replaceAll("{{", "").matchAll(/\{[^}]*\}/g)) yield { code, element };
    }
  }
}

/** Reads a stylesheet's modules and the files that they name, and refuses what cannot or must not run. */
class StylesheetLoader {
  readonly stylesheet: Stylesheet = {
    modules: new Map(),
    lookups: [],
    writesText: false,
    versionOne: false,
    typedParameters: [],
  };
  /** The extension functions that the map calls, by `namespace#name`, each with how and where the call is written. */
  readonly called = new Map<string, string>();
  /** The extension functions that exist: node-set(), and those that the map defines itself. */
  readonly provided = new Set(NODE_SET);

  constructor(
    private readonly lib: Libxml2,
    private readonly setting: string,
  ) {}

  refuse(what: string, why: string): never {
    throw new SettingError(this.setting, `the map uses ${what}, ${why}`);
  }

  private read(href: string, from: string): { url: string; bytes: Buffer } {
    return withSettingError(this.setting, `the map needs ${href}, which must be a local file that can be read`, () => {
      const url = new URL(href, from);
      return { url: url.href, bytes: readFileSync(fileURLToPath(url)) };
    });
  }

  add(url: string, bytes: Uint8Array, label: string): void {
    withSettingError(this.setting, label, () =>
      withXml(this.lib, bytes, (document, text) => this.inspect(url, document, text)),
    );
  }

  private inspect(url: string, document: XmlDocument, original: string): void {
    const { modules, lookups } = this.stylesheet;
    const find = (path: string) => document.find(path, NAMESPACES) as XmlElement[];
    this.refuseInstructions(find);
    for (const element of find("/*/xsl:function[@name]")) {
      const [prefix = "", name] = element.attr("name")?.value.split(":") ?? [];
      this.provided.add(`${element.namespaces[prefix]}#${name}`);
    }
    this.stylesheet.writesText ||= find("/*/xsl:output[not(@name)][@method != 'xml']").length > 0;
    for (const { content } of find("/*/xsl:param[@as][not(contains(@as, '(') or contains(@as, 'anyAtomic'))]/@name")) {
      this.stylesheet.typedParameters.push(content);
    }

    let text = original;
    for (const { code, element } of expressionsOf(document)) {
      const bare = code.replace(/"[^"]*"|'[^']*'/g, "''");
      const runs = RUNS_CONTENT.exec(bare)?.[1];
      if (runs) this.refuse(`${runs}()`, "which would let a message choose the code that runs");
      for (const [, prefix = "", name] of bare.matchAll(/(?<![\w.$-])([A-Za-z_][\w.-]*):([A-Za-z_][\w.-]*)\s*\(/g)) {
        const uri = element.namespaces[prefix];
        if (uri === undefined || STANDARD.test(uri) || original.includes(`function-available('${prefix}:${name}'`))
          continue;
        this.called.set(`${uri}#${name}`, `${prefix}:${name}() at line ${element.line}`);
        // Since XSLT 2.0 a variable's tree is a node set already.
        if (`${uri}#${name}` === NODE_SET[0]) text = text.replaceAll(`${prefix}:node-set`, "");
      }
      for (const [, reader = "", , href = ""] of code.matchAll(LOOKUP)) {
        if (href === "") lookups.push({ from: url, href, text: original });
        if (href === "" || (reader.endsWith("available") && !existsSync(new URL(href, url)))) continue;
        const { bytes } = this.read(href, url);
        const content = reader.startsWith("doc") ? xmlText(bytes) : decode(bytes, {}, `Save ${href} as UTF-8.`);
        lookups.push({ from: url, href, text: content });
      }
    }
    const versionOne = document.eval("number(/*/@version | /*/@xsl:version) < 2", NAMESPACES) === true;
    if (modules.size === 0) this.stylesheet.versionOne = versionOne;
    modules.set(url, versionOne ? asVersionOne(text, find("//xsl:*")[0]?.prefix ?? "xsl") : text);

    for (const { content: href } of find("/*/xsl:include/@href | /*/xsl:import/@href")) {
      const included = this.read(href, url);
      if (!modules.has(included.url)) this.add(included.url, included.bytes, href);
    }
  }

  private refuseInstructions(find: (path: string) => XmlElement[]): void {
    const [script] = find("//msxsl:script");
    if (script) {
      const language = script.attr("language")?.value ?? "JScript";
      this.refuse(`msxsl:script (${language})`, "which runs only in Microsoft's processor; rewrite it as xsl:function");
    }
    if (find("//xsl:result-document[@href]")[0]) this.refuse("xsl:result-document", "but a map gives one payload");
    if (find("//xsl:evaluate")[0]) this.refuse("xsl:evaluate", "which would let a message choose the code that runs");
  }
}

/** @throws SettingError for a map that needs something we lack, which XSLT 1.0 would report only on reaching it. */
export function loadStylesheet(lib: Libxml2, { setting, path, bytes }: SourceFile): Stylesheet {
  const loader = new StylesheetLoader(lib, setting);
  loader.add(pathToFileURL(path).href, bytes, "the map cannot be read");
  for (const [name, call] of loader.called) {
    if (!loader.provided.has(name)) loader.refuse(`the extension function ${call}`, "which is not available");
  }
  return loader.stylesheet;
}
