import { FaultError } from "../../../model/failure.js";
import { faultOrRethrow } from "../../faults.js";
import type { SchemaFiles } from "../../source-file.js";
import { CHUNK_PARTS, CHUNK_SIZE, maxTotalPartSize, type ParsedDocument } from "../../reader.js";
import { sliceIsSpent, nextSlice } from "../../time-slice.js";
import type { Raw } from "../../text.js";
import type { Task } from "../../threads/task.js";
import { loadLibxml, parseXml, selfContained, typeOf, xmlText, type XmlDocument } from "./parse.js";
import { XmlSplitter } from "./split.js";
import { XPath, type Expression, type Namespaces } from "./xpath.js";
import { XsdSet } from "./xsd.js";

export interface XmlSpec {
  schemas?: SchemaFiles;
  split?: string;
  /** The XPath of each promotion that has one, by its index in the `promote` list. */
  select?: (Expression | undefined)[];
  namespaces?: Namespaces;
  /** If this is set, each document is also given as an object, in which these elements are always lists. */
  arrays?: string[];
  /** Leaves the payload out of the result, which saves copying it from a worker thread for a caller that has no use for it. */
  withoutText?: boolean;
}

export interface XmlInput {
  raw: Raw;
  charset?: string;
  split?: boolean;
}

export async function open(spec: XmlSpec): Promise<Task<XmlInput, ParsedDocument[]>> {
  const lib = await loadLibxml();
  const { namespaces = {}, select = [] } = spec;
  const arrays = spec.arrays && new Set(spec.arrays);
  // fast-xml-parser is loaded only where an object is wanted.
  const objects = arrays && (await import("./object.js"));
  const paths = select.map((expression) => expression && new XPath(lib, expression, namespaces));
  const splitter = spec.split ? new XmlSplitter(lib, spec.split, namespaces) : undefined;
  const schemas = new XsdSet(lib);
  const close = (): void => [...paths, splitter, schemas].forEach((part) => part?.close());
  try {
    for (const source of spec.schemas?.sources ?? []) {
      while (sliceIsSpent()) await nextSlice();
      schemas.add(source, spec.schemas?.imports ?? new Map());
    }
  } catch (error) {
    close();
    throw error;
  }
  const partsNeedParsing = Boolean(spec.schemas?.sources.length || arrays || paths.some(Boolean));

  function readDocument(document: XmlDocument, text: string): ParsedDocument {
    schemas.check(document);
    return {
      payload: spec.withoutText ? undefined : text,
      type: typeOf(document.root),
      selected: paths.map((path) => path?.valueIn(document)),
      // This comes last, since it changes the tree.
      object: arrays && objects?.objectOf(document.root, text, arrays),
    };
  }

  function readPart(text: string, type: string): ParsedDocument {
    if (!partsNeedParsing) return { payload: text, type };
    let document: XmlDocument | undefined;
    try {
      document = parseXml(lib, text);
      return readDocument(document, text);
    } catch (error) {
      return { payload: text, type, fault: faultOrRethrow(error) };
    } finally {
      document?.dispose();
    }
  }

  function* chunks(parts: ReturnType<XmlSplitter["split"]>): Generator<ParsedDocument[]> {
    let chunk: ParsedDocument[] = [];
    let size = 0;
    for (const { text, type, place } of parts) {
      chunk.push({ ...readPart(text, type), place });
      size += text.length;
      if (chunk.length < CHUNK_PARTS && size < CHUNK_SIZE) continue;
      yield chunk;
      chunk = [];
      size = 0;
    }
    if (chunk.length > 0) yield chunk;
  }

  function* run({ raw, charset, split }: XmlInput): Generator<ParsedDocument[]> {
    const text = xmlText(raw, charset);
    const document = parseXml(lib, text);
    try {
      const payload = selfContained(document, text);
      if (split && splitter) yield* chunks(splitter.split(document, maxTotalPartSize(text.length)));
      else yield [readDocument(document, payload)];
    } catch (error) {
      if (!(error instanceof lib.XmlError)) throw error;
      const description = "An XPath of this port cannot be applied to the document.";
      throw new FaultError({ reason: "invalid", description, detail: error.message, type: typeOf(document.root) });
    } finally {
      document.dispose();
    }
  }

  return { run, close };
}
