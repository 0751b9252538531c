// Writes flat-file schemas as BizTalk's editor does: in UTF-16, with every annotation in its own appinfo.
const fs = require("node:fs");
const path = require("node:path");
const { scratchFolder } = require("../support/scratch.js");

/** These belong to the XSD's own element. Any other name is an annotation's. */
const OF_XSD = ["minOccurs", "maxOccurs", "type", "use", "default", "fixed", "nillable", "form"];
const OF_SCHEMA = ["targetNamespace", "elementFormDefault", "attributeFormDefault"];

const escaped = (value) => String(value).replace(/[&<"\t]/g, (character) => `&#${character.charCodeAt(0)};`);

function attributes(values, keep) {
  const kept = Object.entries(values).filter(([name, value]) => value !== undefined && keep(name));
  return kept.map(([name, value]) => ` ${name}="${escaped(value)}"`).join("");
}

const annotation = (kind, values, others) =>
  `<xs:annotation><xs:appinfo><b:${kind}${attributes(values, (name) => !others.includes(name))}/></xs:appinfo></xs:annotation>`;

const declaration = (tag, name, kind, values, content = "") =>
  `<xs:${tag} name="${name}"${attributes(values, (key) => OF_XSD.includes(key))}>${annotation(kind, values, OF_XSD)}${content}</xs:${tag}>`;

/** `simpleType` is the content of a type that is defined in place. */
const field = (name, values = {}, simpleType) =>
  simpleType
    ? declaration("element", name, "fieldInfo", values, `<xs:simpleType>${simpleType}</xs:simpleType>`)
    : declaration("element", name, "fieldInfo", { type: "xs:string", ...values });

const attribute = (name, values = {}) => declaration("attribute", name, "fieldInfo", { type: "xs:string", ...values });

const group =
  (kind) =>
  (values, ...children) =>
    `<xs:${kind}${attributes(values, () => true)}>${children.join("")}</xs:${kind}>`;
const [sequence, choice] = [group("sequence"), group("choice")];

function record(name, values, ...children) {
  const isAttribute = (child) => child.startsWith("<xs:attribute");
  const content =
    sequence({}, ...children.filter((child) => !isAttribute(child))) + children.filter(isAttribute).join("");
  return declaration("element", name, "recordInfo", values, `<xs:complexType>${content}</xs:complexType>`);
}

const hex = (text) => [...text].map((character) => `0x${character.charCodeAt(0).toString(16).toUpperCase()}`).join(" ");

/** The annotations of a delimited record. */
const by = (delimiter, order = "infix") => ({
  structure: "delimited",
  child_delimiter_type: /[\0- ]/.test(delimiter) ? "hex" : "char",
  child_delimiter: /[\0- ]/.test(delimiter) ? hex(delimiter) : delimiter,
  child_order: order,
});

const LINES = by("\r\n", "postfix");
const POSITIONAL = { structure: "positional" };
const MANY = { maxOccurs: "unbounded" };
const OPTIONAL = { minOccurs: 0 };

let folder;
let count = 0;

/** Saves a schema, and gives its path. All are in one folder. */
function schemaOf(declarations, values = {}, name = `schema-${++count}.xsd`) {
  folder ??= scratchFolder();
  const own = attributes(values, (key) => OF_SCHEMA.includes(key));
  const xmlns = values.targetNamespace ? ` xmlns="${values.targetNamespace}"` : "";
  const text = `\uFEFF<?xml version="1.0" encoding="utf-16"?>\r
<xs:schema xmlns:b="http://schemas.microsoft.com/BizTalk/2003" xmlns:xs="http://www.w3.org/2001/XMLSchema"${own}${xmlns}>\r
${annotation("schemaInfo", { standard: "Flat File", ...values }, OF_SCHEMA)}${declarations}</xs:schema>`;
  const file = path.join(folder, name);
  fs.writeFileSync(file, text, "utf16le");
  return file;
}

module.exports = { field, attribute, record, sequence, choice, by, schemaOf, LINES, POSITIONAL, MANY, OPTIONAL };
