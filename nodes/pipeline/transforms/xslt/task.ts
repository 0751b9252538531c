import SaxonJS from "saxon-js";
import { messageOf } from "../../../model/failure.js";
import { faultOrRethrow, failure } from "../../faults.js";
import type { Raw } from "../../text.js";
import type { Task } from "../../threads/task.js";
import { loadLibxml, typeOf, withXml, xmlText } from "../../formats/xml/parse.js";
import type { TransformResult } from "../transform.js";
import { CALL_PARAMETER, START_TEMPLATE } from "./script/bridge.js";
import { openCalls, type ScriptSpec } from "./script/calls.js";
import type { DecimalFormat } from "./version-one/format-number.js";
import { versionOneFunctions } from "./version-one/functions.js";
import { versionOneNumber } from "./version-one/numbers.js";

export interface XsltSpec {
  /** The compiled stylesheet, in the JSON that Saxon exports. */
  compiled: string;
  /** The files that the stylesheet names outright, by URL. It can read no others. */
  files: Map<string, string>;
  writesText: boolean;
  versionOne: boolean;
  typedParameters: string[];
  decimalFormats: DecimalFormat[];
  script?: ScriptSpec;
}

export interface XsltInput {
  raw: Raw;
  charset?: string;
  parameters: Record<string, string | number | boolean>;
}

const HTML = /^\s*<(!DOCTYPE )?html/i;

// Saxon has no option for writing numbers as XSLT 1.0 does, so this method is swapped before each transformation.
const doubles = Object.getPrototypeOf(SaxonJS.XS.double.fromNumber(0.5)) as { toString(): string };
const modernNumber = doubles.toString;

function oldNumber(this: { value: number }): string {
  return versionOneNumber(this.value);
}

/** All of Saxon's input and output goes through its platform object. This runs only in our own worker threads. */
function restrictFileAccess(files: Map<string, string>, onRefusal: () => void): void {
  const refuse = (): never => {
    onRefusal();
    throw new SaxonJS.XError("A map can read only the files that it names outright", "FODC0002");
  };
  const readFile = (location: string | URL): string => files.get(new URL(location, "file:///").href) ?? refuse();
  Object.assign(SaxonJS.getPlatform(), {
    readFile,
    resourcePromise: refuse,
    writeFileSync: refuse,
    writeFileAsync: refuse,
  });
}

export async function open({
  compiled,
  files,
  writesText,
  versionOne,
  decimalFormats,
  script,
}: XsltSpec): Promise<Task<XsltInput, TransformResult>> {
  const lib = await loadLibxml();
  const stylesheetInternal: unknown = JSON.parse(compiled);
  const startCalls = script && openCalls(script);
  const globals = versionOneFunctions(decimalFormats);
  // Saxon would print errors, which may quote content.
  SaxonJS.setLogLevel(0);

  function transform(sourceText: string, stylesheetParams: XsltInput["parameters"]): string {
    const calls = startCalls?.();
    let refused = false;
    let lastMessage = "";
    restrictFileAccess(files, () => (refused = true));
    doubles.toString = versionOne ? oldNumber : modernNumber;
    Object.assign(globalThis, globals);
    try {
      const { principalResult } = SaxonJS.transform(
        {
          stylesheetInternal,
          sourceText,
          stylesheetParams: calls ? { ...stylesheetParams, [CALL_PARAMETER]: calls.call } : stylesheetParams,
          initialTemplate: calls && START_TEMPLATE,
          destination: "serialized",
          outputProperties: { encoding: "UTF-8", "byte-order-mark": false },
          deliverMessage: ({ textContent }) => (lastMessage = textContent),
        },
        "sync",
      );
      return principalResult ?? "";
    } catch (error) {
      if (calls?.failure) throw calls.failure;
      const line = Number((error as { xsltLineNr?: unknown }).xsltLineNr);
      const why = refused ? ": it can read only the files that it names outright" : "";
      const description = `The map stopped${line > 0 ? ` at its line ${line}` : ""}${why}.`;
      throw failure("transform", description, `${messageOf(error)}\n${lastMessage}`);
    }
  }

  function withType(payload: string): TransformResult {
    try {
      return { payload, type: withXml(lib, payload, (document) => typeOf(document.root)) };
    } catch (error) {
      const { detail } = faultOrRethrow(error);
      if (writesText || HTML.test(payload)) return { payload };
      const description =
        'The map gave no XML document. Check that a template matches the root and its namespace; for text, set xsl:output method="text".';
      throw failure("transform", description, detail);
    }
  }

  return {
    *run({ raw, charset, parameters }) {
      // libxml2 reads it first, so that the limits on entities and nesting hold here too.
      const source = withXml(lib, xmlText(raw, charset), (_document, text) => text);
      yield withType(transform(source, parameters));
    },
  };
}
