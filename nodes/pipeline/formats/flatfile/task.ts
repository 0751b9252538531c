import { FaultError } from "../../../model/failure.js";
import { encodingNamed } from "../../../model/text.js";
import { faultOrRethrow, malformed } from "../../faults.js";
import type { ParsedDocument } from "../../reader.js";
import { bufferOf, decode, looksLikeXml } from "../../text.js";
import type { Task } from "../../threads/task.js";
import { ENCODING_ADVICE, type LabelledRaw } from "../encoding.js";
import { loadLibxml, typeOf, withXml, xmlText } from "../xml/parse.js";
import { open as openXml, type XmlSpec } from "../xml/task.js";
import { grammarOf, isGroup, rulesIn, type Rule } from "./grammar.js";
import { byteWidthIn } from "./positions.js";
import { TextReader, typeOfRule } from "./read/documents.js";
import { Envelopes, type EnvelopePromotion } from "./read/envelopes.js";
import { isOneLine } from "./read/places.js";
import { selectionOf } from "./read/selection.js";
import { Splitter } from "./read/splitter.js";
import { codePageOf, fieldsOf, layoutOf } from "./schema/open.js";
import type { FlatFileSchemas } from "./schema/files.js";
import { ValueChecker } from "./values.js";
import { Writer } from "./write/writer.js";

export interface FlatFileSpec {
  schemas: FlatFileSchemas;
  encoding: string;
  /** What the port asks of the XML: its split and its promotions. */
  xml: XmlSpec;
  envelopePromotions: EnvelopePromotion[];
}

export interface FlatFileInput extends LabelledRaw {
  /** A `part` is one that `parts` gave earlier, at `place`. */
  as: "whole" | "parts" | "part";
  place?: string;
}

/** The first bytes of .xlsx and .xls files, in hexadecimal. */
const WORKBOOK = /^(504b0304|d0cf11e0)/;

function textOf({ raw, labels }: LabelledRaw, codePage: string | undefined): string {
  if (typeof raw !== "string" && WORKBOOK.test(bufferOf(raw).toString("hex", 0, 4))) {
    throw malformed("The document is a workbook or a ZIP file, where a flat file was expected. Save it as text.");
  }
  const text = decode(raw, { ...labels, codePage }, ENCODING_ADVICE);
  // Windows' copy command and older exports end a file with Ctrl-Z.
  const end = text.slice(-3).indexOf("\x1A");
  return end < 0 || /[^\r\n]/.test(text.slice(-3).slice(end + 1)) ? text : text.slice(0, text.lastIndexOf("\x1A"));
}

const hasKeys = (rule: Rule): boolean =>
  [...rulesIn(rule)].some(({ particle }) => particle.kind === "record" && particle.hasKeys);

export async function open(spec: FlatFileSpec): Promise<Task<FlatFileInput, ParsedDocument[]>> {
  const lib = await loadLibxml();
  const { split, allowEmpty = false, namespaces = {}, select = [], arrays, envelope } = spec.xml;
  const layout = await layoutOf(lib, spec.schemas, spec.encoding);
  const codePage = codePageOf(layout);
  const widthOf = byteWidthIn(encodingNamed(spec.encoding || (codePage ?? "")) ?? "utf-8");
  const grammar = grammarOf(layout);
  const selection = split ? selectionOf(lib, split, namespaces, layout.bodies) : undefined;
  // Keys are the one thing of an XSD that is neither structure nor a single value.
  const checksKeys = hasKeys(grammar) && layout.bodies.every((body) => selection?.parts.has(body) ?? true);
  const schemas = checksKeys ? spec.schemas.bodies : undefined;
  const documents = await openXml({ schemas, namespaces, select, arrays, withoutText: true });
  const interchanges = await openXml({ split, allowEmpty: true, namespaces, envelope });
  const splitter =
    selection &&
    new Splitter(
      layout,
      selection,
      allowEmpty,
      new Envelopes(interchanges, spec.envelopePromotions, layout, selection),
    );
  const checker = new ValueChecker(lib, fieldsOf(layout));
  const needsTree = Boolean(schemas ?? arrays) || select.some(Boolean);

  async function searched(xml: string): Promise<ParsedDocument> {
    let found: ParsedDocument = { payload: xml };
    try {
      for await (const [document] of documents.run({ raw: xml })) found = { ...document, payload: xml };
      return found;
    } catch (error) {
      return { payload: xml, fault: faultOrRethrow(error) };
    }
  }

  const finish = (xml: string, rule: Rule): ParsedDocument | Promise<ParsedDocument> =>
    needsTree ? searched(xml) : { payload: xml, type: typeOfRule(rule) };

  function whole(text: string, reader: TextReader): ParsedDocument | Promise<ParsedDocument> {
    const file = reader.read(text);
    if (text.trim() === "") throw malformed("The payload is empty, where a flat file was expected.");
    let body = { xml: "", rule: grammar };
    file.asFile(grammar, "If the file holds several documents, set split to /*.", {
      root(rule) {
        const xml = file.output.take();
        if (layout.bodies.some((record) => record === rule.particle)) body = { xml, rule };
      },
    });
    reader.checkValues();
    const fault = file.fault(1);
    if (fault) throw new FaultError(fault);
    return finish(body.xml, body.rule);
  }

  /** A bad part was kept as its text. Any other was given as XML, and is valid if it could be written as text again. */
  function part(text: string, place: string | undefined, reader: TextReader): ParsedDocument | Promise<ParsedDocument> {
    if (!splitter) return whole(text, reader);
    const { kinds, line } = splitter.places.originOf(place);
    const root = looksLikeXml(text) ? /<(?![?!])(?:[^\s:/>]+:)?([^\s/>]+)/.exec(text)?.[1] : undefined;
    const named = splitter.places
      .originOf()
      .kinds.filter(({ particle }) => !isGroup(particle) && particle.name === root);
    if (named[0]) {
      const rule = withXml(lib, text, (document) => {
        const kind = named.find((it) => typeOfRule(it) === typeOf(document.root)) ?? named[0] ?? grammar;
        const writer = new Writer(lib, checker, widthOf, "invalid");
        writer.write(kind, document.root);
        writer.checkValues();
        return kind;
      });
      return finish(xmlText(text), rule);
    }
    const readings = kinds.map((rule) => ({ rule, reading: reader.read(text).asPart(rule) }));
    reader.checkValues();
    const tagLength = ({ rule, reading }: (typeof readings)[number]): number =>
      Math.max(
        rule.isUntagged ? 0 : -1,
        ...rule.tagged.filter((it) => reading.cursor.hasTag(it, 0)).map(({ tag }) => tag.length),
      );
    readings.sort((a, b) => tagLength(b) - tagLength(a));
    const chosen = readings.find(({ reading }) => reading.isWellFormed) ?? readings[0];
    if (!chosen) throw new Error("A split selects at least one kind of part.");
    const { rule, reading } = chosen;
    const fault = reading.fault(isOneLine(rule) ? undefined : line);
    if (fault) throw new FaultError(fault);
    return finish(reading.output.take(), rule);
  }

  return {
    async *run(input) {
      const text = textOf(input, codePage);
      const reader = new TextReader(checker, widthOf);
      if (input.as === "parts" && splitter) return yield* splitter.split(text, reader, finish);
      const document = await (input.as === "part" ? part(text, input.place, reader) : whole(text, reader));
      if (document.fault) throw new FaultError(document.fault);
      yield [document];
    },
    close() {
      for (const opened of [documents, interchanges, checker]) opened.close?.();
    },
  };
}
