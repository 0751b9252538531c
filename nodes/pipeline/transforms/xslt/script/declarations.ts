// Finds the functions and fields in the text of an msxsl:script. It reads their heads, and never runs or checks them.

/** What Microsoft's processor makes of an XPath value for a parameter of some .NET type. "any" is for one not known. */
export type ValueType = "string" | "number" | "integer" | "boolean" | "nodes" | "void" | "any";

export interface Signature {
  parameters: ValueType[];
  result: ValueType;
}

export interface Declaration {
  name: string;
  /** A field has none. */
  signature?: Signature;
  parameterNames?: string[];
  /** Its words and signs, without comments. */
  tokens: string[];
  text: string;
}

const TYPES: [RegExp, ValueType][] = [
  [/^(string|char|datetime|date|xpathnavigator)$/i, "string"],
  [/^(double|float|single|decimal|number)$/i, "number"],
  [/^(u?(int(16|32|64|eger)?|long|short)|s?byte)$/i, "integer"],
  [/^bool(ean)?$/i, "boolean"],
  [/^xpathnodeiterator$/i, "nodes"],
  [/^void$/, "void"],
];

const COMMENT = /\/\/.*|\/\*[^]*?\*\/|#\s*(?:end)?region.*/;
const LITERAL = /@"(?:[^"]|"")*"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
const TOKEN = new RegExp(`(${COMMENT.source})|${LITERAL.source}|[\\p{L}\\p{N}_]+|[<>=!]=|&&|\\|\\||\\S`, "gu");
const BASIC_FUNCTION = /^[ \t]*(?:\w+[ \t]+)*?(Function|Sub)[ \t]+([\p{L}\p{N}_]+)([^]*?)^[ \t]*End[ \t]+\1/gimu;

const tokensIn = (text: string): RegExpExecArray[] => [...text.matchAll(TOKEN)].filter(([, comment]) => !comment);

/** The type that ends these tokens, as `System.String` does. */
const typeAtEnd = (tokens: string[]): ValueType =>
  TYPES.find(([pattern]) => pattern.test(tokens.at(-1) ?? ""))?.[1] ?? "any";

/** In JScript and Visual Basic a type follows the name, if there is one. */
const typeAfterName = (tokens: string[]): ValueType =>
  tokens.some((token) => /^(:|as)$/i.test(token)) ? typeAtEnd(tokens) : "any";

/** The tokens of each parameter in the first parentheses, without its default. */
function parametersOf(tokens: string[]): string[][] {
  const parameters: string[][] = [[]];
  let depth = 0;
  for (const token of tokens.slice(tokens.indexOf("(") + 1)) {
    if ("(<[".includes(token)) depth++;
    if (")>]".includes(token) && --depth < 0) break;
    if (token === "," && depth === 0) parameters.push([]);
    else parameters.at(-1)?.push(token);
  }
  return parameters
    .filter((parameter) => parameter.length > 0)
    .map((parameter) => (parameter.includes("=") ? parameter.slice(0, parameter.indexOf("=")) : parameter));
}

/** The head of a function in JScript or Visual Basic, from the tokens before its body. */
function trailingHead(head: string[]): Required<Pick<Declaration, "signature" | "parameterNames">> {
  const parameters = head.includes("(") ? parametersOf(head) : [];
  return {
    signature: {
      parameters: parameters.map(typeAfterName),
      result: typeAfterName(head.slice(head.lastIndexOf(")") + 1)),
    },
    parameterNames: parameters.map((tokens) => tokens.find((token) => !/^(ByVal|ByRef|Optional)$/i.test(token)) ?? ""),
  };
}

function declarationOf(tokens: string[], text: string): Declaration {
  const afterName = tokens.findIndex((token) => "(={;".includes(token));
  const name = tokens[afterName - 1] ?? "";
  if (tokens[afterName] !== "(") return { name, tokens, text };
  if (tokens[afterName - 2] === "function") {
    return { name, ...trailingHead(tokens.slice(0, tokens.indexOf("{"))), tokens, text };
  }
  const parameters = parametersOf(tokens);
  const types = parameters.map((parameter) => typeAtEnd(parameter.slice(0, -1)));
  const signature = { parameters: types, result: typeAtEnd(tokens.slice(0, afterName - 1)) };
  return { name, signature, parameterNames: parameters.map((parameter) => parameter.at(-1) ?? ""), tokens, text };
}

/** In C# and JScript a declaration ends with a semicolon or with its closing brace. */
function* declarationsInBraces(script: string): Generator<Declaration> {
  let tokens: string[] = [];
  let start = 0;
  let depth = 0;
  for (const { 0: token, index } of tokensIn(script)) {
    // JScript needs no semicolon after a variable.
    if (depth === 0 && token === "function" && tokens[0] === "var") tokens = [];
    if (tokens.length === 0) start = index;
    tokens.push(token);
    if (token === "{") depth++;
    if (token === "}") depth--;
    if (depth > 0 || (token !== "}" && token !== ";")) continue;
    if (tokens.length > 1) yield declarationOf(tokens, script.slice(start, index + 1));
    tokens = [];
  }
}

function* declarationsInBasic(script: string): Generator<Declaration> {
  const wordsIn = (text: string): string[] => tokensIn(text.replace(/'.*/g, "")).map(([token]) => token);
  for (const [text, kind = "", name = "", rest = ""] of script.matchAll(BASIC_FUNCTION)) {
    const [head = ""] = rest.replace(/(?:\s_|([(,]))[ \t]*\n/g, "$1 ").split("\n");
    const { signature, parameterNames } = trailingHead(wordsIn(head));
    if (/sub/i.test(kind)) signature.result = "void";
    yield { name, signature, parameterNames, tokens: wordsIn(text), text: text.trim() };
  }
}

export const declarationsIn = (script: string, language: string): Declaration[] => [
  ...(/^(vb|visualbasic)/i.test(language) ? declarationsInBasic(script) : declarationsInBraces(script)),
];
