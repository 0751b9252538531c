// Writes the XSLT by which a map's calls reach JavaScript. It adds no line, so that line numbers in errors stay true.
import { MARKUP } from "../version-one/stylesheet.js";
import type { ValueType } from "./declarations.js";
import type { Linked } from "./link.js";
import { STANDARD } from "./standard.js";

/** The parameter that holds the JavaScript function for all calls, and the template with which such a map starts. */
export const CALL_PARAMETER = "Q{urn:durable-esb:script}call";
export const START_TEMPLATE = "Q{urn:durable-esb:script}start";

const XSL = 'xmlns:xsl="http://www.w3.org/1999/XSL/Transform"';
const APPLY = "Q{http://saxonica.com/ns/interactiveXSLT}apply";
const XS = "Q{http://www.w3.org/2001/XMLSchema}";

/** Matches the markup of a variable that calls an extension function, or a template that may do so. */
export const MAY_CALL = /:[\p{L}\p{N}_.-]+\s*\(|call-template|apply-templates/u;

/** Each turns the variable `a` into plain values, so that no node ever reaches a function. */
const CONVERSIONS: Record<ValueType, (a: string) => string> = {
  string: (a) => `string(${a}[1])`,
  number: (a) => `number(${a}[1])`,
  integer: (a) => `number(${a}[1])`,
  boolean: (a) => `boolean(${a})`,
  nodes: (a) => `array { ${a} ! string() }`,
  void: () => "''",
  any: (a) =>
    `if (${a} instance of ${XS}boolean) then ${a} else if (${a} instance of ${XS}numeric) then number(${a}) else string(${a}[1])`,
};

const escaped = (text: string): string => text.replace(/[&<"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function functionFor({ uri, name, parameters }: Linked, index: number): string {
  const declared = parameters.map((_, at) => `<xsl:param name="a${at}"/>`).join("");
  const values = [index, ...parameters.map((type, at) => CONVERSIONS[type](`$a${at}`))].join(", ");
  const body = `<xsl:sequence select="${APPLY}($${CALL_PARAMETER}, [${values}])"/>`;
  return `<xsl:function ${XSL} version="3.0" name="Q{${escaped(uri)}}${name}">${declared}${body}</xsl:function>`;
}

/** An instruction that reads the variable and gives nothing. */
const reading = (name: string, namespaces = XSL, prefix = "xsl:"): string =>
  `<${prefix}if ${namespaces} test="$${escaped(name)}[0]"/>`;

/**
 * Microsoft's processor evaluates a variable that calls script where it stands, and maps count and add up in this way.
 * Saxon does so only if something reads the variable, so a reader is put after each.
 */
function withVariablesRead(text: string): string {
  const open: { tag: string; start: number }[] = [];
  return text.replace(
    MARKUP,
    (markup, closes: string, element: string | undefined, _attributes, empty: string, at: number) => {
      if (!element) return markup;
      if (!closes) open.push({ tag: markup, start: at });
      if (!closes && !empty) return markup;
      const { tag = "", start = 0 } = open.pop() ?? {};
      // The root is the stylesheet, and so has the prefix of the instructions.
      const prefix = /^<([^\s>]+:)?/.exec(open[0]?.tag ?? "")?.[1] ?? "";
      const isLocal = element === `${prefix}variable` && open.length > 1;
      const name = isLocal && /\sname\s*=\s*(["'])\s*(.*?)\s*\1/.exec(tag)?.[2];
      if (!name || !MAY_CALL.test(text.slice(start, at) + markup)) return markup;
      const namespaces = tag.match(/xmlns(:[^\s=]+)?\s*=\s*("[^"]*"|'[^']*')/g) ?? [];
      return markup + reading(name, namespaces.join(" "), prefix);
    },
  );
}

function appended(text: string, declarations: string): string {
  const end = [...text.matchAll(MARKUP)].findLast(([, closes]) => closes)?.index;
  return text.slice(0, end) + declarations + text.slice(end);
}

/**
 * The modules, with a function for each of `linked`. The main module comes first. `globals` names the global variables
 * that may call one, as `Q{namespace}name`.
 */
export function bridged(modules: Map<string, string>, linked: Linked[], globals: string[]): Map<string, string> {
  const keepsState = linked.some(({ name, entry }) => entry !== undefined || STANDARD.get(name)?.cumulates);
  const start = `${keepsState ? globals.map((name) => reading(name)).join("") : ""}<xsl:apply-templates select="."/>`;
  const declarations = [
    `<xsl:param ${XSL} name="${CALL_PARAMETER}"/>`,
    `<xsl:template ${XSL} name="${START_TEMPLATE}">${start}</xsl:template>`,
    ...linked.map(functionFor),
  ];
  return new Map(
    [...modules].map(([url, original], index) => {
      const text = keepsState ? withVariablesRead(original) : original;
      return [url, index === 0 ? appended(text, declarations.join("")) : text];
    }),
  );
}
