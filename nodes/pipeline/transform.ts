import path from "node:path";
import { checkRoomForJson } from "../model/json-size.js";
import type { Msg } from "../model/message.js";
import type { TransformSettings } from "../settings/transform.js";
import { faultOrRethrow, expressionFailure, failure } from "./faults.js";
import { withSettingError, readSource, type SourceFile } from "./source-file.js";
import type { PipelineHost } from "./host.js";
import type { Mapped, XsltInput } from "./transforms/xslt/task.js";
import { openXml } from "./formats/xml/reader.js";
import { schemaReader, xmlTypeOf } from "./schema.js";
import { charsetOf, decode, looksLikeXml, rawOf } from "./text.js";
import { TaskRunner } from "./threads/runner.js";
import { loadLibxml } from "./formats/xml/parse.js";
import { xmlOf } from "./formats/xml/write.js";
import { compileStylesheet } from "./transforms/xslt/compile.js";
import { gatherStylesheet } from "./transforms/xslt/modules.js";

export interface TransformHost extends Pick<PipelineHost, "userDir" | "jsonata"> {
  /** Throws if the parameter is wrong; otherwise gives the way to its value for a message. */
  parameter(parameter: TransformSettings["parameters"][number]): (msg: Msg) => Promise<unknown>;
}

export interface Transform {
  /** The new payload, or undefined for a message of another type. It never changes `msg`. @throws FaultError */
  apply(msg: Msg): Promise<Mapped | undefined>;
  close(): void;
}

async function sourceOf({ source, file }: TransformSettings, userDir: string): Promise<SourceFile> {
  if (file) return readSource("file", path.resolve(userDir, file));
  // The text is decoded already, whatever its declaration says, and the byte order mark says so.
  return { setting: "source", path: path.resolve(userDir, "source"), bytes: Buffer.from(`\uFEFF${source}`) };
}

async function openJsonata(settings: TransformSettings, host: TransformHost): Promise<Transform> {
  const { setting, bytes } = await sourceOf(settings, host.userDir);
  const evaluate = withSettingError(setting, "is not valid JSONata", () =>
    host.jsonata(decode(bytes, "utf-8", "Save it as UTF-8.")),
  );
  return {
    async apply(msg) {
      const payload = await evaluate(msg).catch((error) => {
        throw expressionFailure(error, "transform", "The JSONata map failed.");
      });
      if (payload === undefined) {
        throw failure("transform", "The JSONata map gave nothing. It sees the whole msg, so paths start with payload.");
      }
      if (typeof payload !== "string" || !looksLikeXml(payload)) return { payload };
      return { payload, type: await xmlTypeOf({ payload }).catch((error) => void faultOrRethrow(error)) };
    },
    close() {},
  };
}

function parameterValue(value: unknown): string | number | boolean {
  if (typeof value === "number" || typeof value === "boolean") return value;
  if (value instanceof Date) return value.toJSON();
  if (typeof value !== "object" || Buffer.isBuffer(value)) return String(value);
  checkRoomForJson(value, "transform", "A parameter");
  return JSON.stringify(value);
}

async function openXslt(settings: TransformSettings, host: TransformHost): Promise<Transform> {
  const source = await sourceOf(settings, host.userDir);
  const readers = settings.parameters.map((parameter, index) => ({
    name: parameter.name,
    read: withSettingError(`parameters[${index + 1}].value`, `does not fit its type`, () => host.parameter(parameter)),
  }));
  const spec = await compileStylesheet(gatherStylesheet(await loadLibxml(), source), source.setting);
  const runner = new TaskRunner<XsltInput, Mapped>(require.resolve("./transforms/xslt/task.js"), spec, "transform");
  return {
    async apply(msg) {
      const raw = rawOf(msg, "XML");
      const parameters: XsltInput["parameters"] = {};
      for (const { name, read } of readers) {
        const value = await read(msg).catch((error) => {
          throw expressionFailure(error, "transform", `The parameter ${name} could not be read.`);
        });
        if (value === undefined || value === null) continue;
        // Saxon casts text to the type that is declared, but takes every number for an xs:double.
        parameters[name] = spec.typedParameters.includes(name) ? String(parameterValue(value)) : parameterValue(value);
      }
      return runner.one({ raw, charset: charsetOf(msg), parameters }, raw.length);
    },
    close: () => runner.close(),
  };
}

const KINDS: Record<
  TransformSettings["kind"],
  (settings: TransformSettings, host: TransformHost) => Promise<Transform>
> = {
  jsonata: openJsonata,
  xslt: openXslt,
  async "xml-to-object"({ arrays }) {
    const reader = await openXml({ arrays: arrays.map((name) => name.replace(/^.*:/, "")), withoutText: true });
    return { apply: async (msg) => ({ payload: (await reader.whole(msg)).object }), close: () => reader.close() };
  },
  async "object-to-xml"() {
    async function apply(msg: Msg): Promise<Mapped> {
      const payload = await xmlOf(msg.payload);
      // Reading it back also finds an undeclared prefix, or a character that XML forbids.
      return { payload, type: await xmlTypeOf({ payload }) };
    }
    return { apply, close() {} };
  },
  async validate(settings, host) {
    const reader = await schemaReader(await sourceOf(settings, host.userDir));
    return {
      apply: async (msg) => ({ payload: msg.payload, type: (await reader.whole(msg)).type }),
      close: () => reader.close(),
    };
  },
};

/** @throws SettingError */
export async function openTransform(settings: TransformSettings, host: TransformHost): Promise<Transform> {
  const { kind, forType } = settings;
  const transform = await KINDS[kind](settings, host);
  const typeOf = async (msg: Msg) => msg.esb?.type ?? (looksLikeXml(msg.payload) ? xmlTypeOf(msg) : undefined);
  return {
    async apply(msg) {
      try {
        return forType && (await typeOf(msg)) !== forType ? undefined : await transform.apply(msg);
      } catch (error) {
        const { reason, description, detail, type } = faultOrRethrow(error);
        throw failure(kind === "validate" ? reason : "transform", description, detail, type);
      }
    },
    close: () => transform.close(),
  };
}
