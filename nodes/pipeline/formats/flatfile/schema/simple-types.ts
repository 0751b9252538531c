import { rewritePattern } from "../../xml/schema/patterns.js";
import { escapeAttribute } from "../../xml/write.js";
import type { ValueType } from "../layout.js";
import { childrenNamed, qualifiedName, Unsupported, XSD, type SchemaNode, type SchemaTrees } from "./tree.js";

/** A value of these is checked apart from its document, so only its spelling can be. */
const CHECKED_AS: Record<string, string | undefined> = {
  anyType: "string",
  anySimpleType: "string",
  ID: "NCName",
  IDREF: "NCName",
  IDREFS: "NMTOKENS",
  QName: "Name",
};

const definitionOf = ({ builtIn, definition }: ValueType): string =>
  definition ?? `<simpleType><restriction base="${builtIn}"/></simpleType>`;

/** The types that `node` names in its `attribute`, and those that it defines in place. */
function typesIn(trees: SchemaTrees, node: SchemaNode, attribute: string): ValueType[] {
  const references = node.attributes[attribute]?.match(/\S+/g) ?? [];
  const named = references.map((reference) => {
    const [namespace, name] = qualifiedName(node, reference);
    if (namespace === XSD) return { builtIn: CHECKED_AS[name] ?? name };
    const declaration = trees.find("simpleType", node, reference);
    if (!declaration) throw new Unsupported(`the type ${reference} is not declared`);
    return derivedType(trees, declaration);
  });
  return [...named, ...childrenNamed(node, "simpleType").map((inner) => derivedType(trees, inner))];
}

function derivedType(trees: SchemaTrees, simpleType: SchemaNode): ValueType {
  const [derivation = simpleType] = childrenNamed(simpleType, "restriction", "list", "union");
  const { name } = derivation;
  const bases = ["base", "itemType", "memberTypes"].find((attribute) => derivation.attributes[attribute]) ?? "";
  const types = typesIn(trees, derivation, bases);
  const facets = derivation.children.flatMap(({ name: facet, attributes: { value } }) =>
    value === undefined
      ? []
      : [`<${facet} value="${escapeAttribute(facet === "pattern" ? rewritePattern(value) : value)}"/>`],
  );
  const [base = { builtIn: "string" }] = types;
  if (name === "restriction" && facets.length === 0) return base;
  const definition = `<simpleType><${name}>${types.map(definitionOf).join("")}${facets.join("")}</${name}></simpleType>`;
  return { builtIn: name === "restriction" ? base.builtIn : "anySimpleType", definition };
}

/** The type of an element or an attribute that is a field. */
export const valueTypeOf = (trees: SchemaTrees, declaration: SchemaNode): ValueType =>
  typesIn(trees, declaration, "type")[0] ?? { builtIn: "string" };
