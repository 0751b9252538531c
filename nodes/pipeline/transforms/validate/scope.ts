// Which documents a set of Schematron rules is meant for. To Schematron, a document that no rule matches is valid.
import { withXml, type Libxml2, type XmlDocument, type XmlElement } from "../../formats/xml/parse.js";
import { SVRL } from "./report.js";

const NAMESPACES = { ...SVRL, xsl: "http://www.w3.org/1999/XSL/Transform" };
const RULES = "/*/xsl:template[@match][.//svrl:fired-rule or .//svrl:failed-assert or .//svrl:successful-report]";
const STEP = /^(?:([^\s:@]+):)?([^\s:@()*.][^\s:@()]*)$/;

/** `uri` is missing for a name in any namespace, as in `*:Invoice`. */
interface ElementName {
  uri?: string;
  name: string;
}

export interface RuleScope {
  /** The stylesheet can write a report at all. */
  writesReport: boolean;
  /** It notes each rule that has matched in its report. */
  reportsMatches: boolean;
  /** The roots at which rules start, as in `/ubl:Invoice`. */
  roots: ElementName[];
  /** Some rule names no element, as in `/` or `*`. */
  hasWildcard: boolean;
  /** The elements that the rules' contexts name. */
  names: ElementName[];
}

/** The paths of a pattern, without their predicates. */
function pathsOf(pattern: string): string[] {
  let bare = pattern.replace(/"[^"]*"|'[^']*'/g, "");
  for (let before = ""; before !== bare;) [before, bare] = [bare, bare.replace(/\[[^[\]]*\]/g, "")];
  return bare.replace(/child::|\s/g, "").split("|");
}

function nameOf(step: string, rule: XmlElement): ElementName | undefined {
  const [, prefix, name] = STEP.exec(step) ?? [];
  if (name === undefined) return undefined;
  if (prefix !== undefined) return { uri: rule.namespaces[prefix], name };
  return { uri: rule.get("(ancestor-or-self::*/@xpath-default-namespace)[last()]")?.content ?? "", name };
}

/** `modules` are the texts of the stylesheet. */
export function scopeOf(lib: Libxml2, modules: Iterable<string>): RuleScope {
  const scope: RuleScope = {
    writesReport: false,
    reportsMatches: false,
    roots: [],
    hasWildcard: false,
    names: [],
  };
  for (const text of modules) {
    scope.writesReport ||= text.includes(SVRL.svrl);
    withXml(lib, text, (module) => {
      scope.reportsMatches ||= module.get("//svrl:fired-rule", SVRL) !== null;
      for (const rule of module.find(RULES, NAMESPACES) as XmlElement[]) {
        for (const path of pathsOf(rule.attr("match")?.value ?? "")) {
          const steps = path.split("/").map((step) => nameOf(step, rule));
          if (path.startsWith("/") && steps[1]) scope.roots.push(steps[1]);
          scope.hasWildcard ||= steps.every((step) => step === undefined);
          scope.names.push(...steps.filter((step) => step !== undefined));
        }
      }
    });
  }
  return scope;
}

const isNamed = (names: ElementName[], { name: local, namespaceUri }: XmlElement): boolean =>
  names.some(({ uri = namespaceUri, name }) => name === local && uri === namespaceUri);

/** A rule may name a second type of document with no slash before it. In UBL, such a type has a namespace to itself. */
const isDocumentType = (names: ElementName[], root: XmlElement): boolean =>
  isNamed(names, root) && names.every(({ uri, name }) => uri !== root.namespaceUri || name === root.name);

/**
 * Whether the document could be one that the rules are for. That a rule matches is not enough, since one for addresses
 * or for every amount also matches in an order that was sent in place of an invoice.
 */
export function isInScope(scope: RuleScope, document: XmlDocument): boolean {
  if (scope.roots.length > 0) return isNamed(scope.roots, document.root) || isDocumentType(scope.names, document.root);
  if (scope.reportsMatches || scope.hasWildcard || scope.names.length === 0) return true;
  return (document.find("//*") as XmlElement[]).some((element) => isNamed(scope.names, element));
}
