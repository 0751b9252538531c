import type { ReplyReader } from "../model/reply-reader.js";
import { openJson } from "./formats/json/reader.js";
import { openXml } from "./formats/xml/reader.js";
import type { PipelineHost } from "./host.js";
import { Query } from "./jsonata/query.js";
import type { Reader } from "./reader.js";

/** Each reader loads its libraries when a reply first needs it, and all ports share it. */
function lazily(open: () => Promise<Reader>): () => Promise<Reader> {
  let reader: Promise<Reader> | undefined;
  return () => (reader ??= open());
}

const named = (...names: string[]): string => `*[${names.map((name) => `local-name()='${name}'`).join(" or ")}]`;
const OF_ENVELOPE = "[namespace-uri()=namespace-uri(/*)]";
const FAULT = `/*/${named("Body")}${OF_ENVELOPE}/${named("Fault")}${OF_ENVELOPE}`;

/** Whether there is a fault, and then its code, reason and detail, where SOAP 1.1 or 1.2 has them. */
const FAULT_PARTS = [
  `boolean(${FAULT})`,
  `normalize-space(${FAULT}/${named("faultcode")} | ${FAULT}/${named("Code")}/${named("Value")})`,
  `normalize-space(${FAULT}/${named("faultstring")} | ${FAULT}/${named("Reason")}/${named("Text")})`,
  `normalize-space(${FAULT}/${named("detail", "Detail")})`,
];

const faultReader = lazily(() =>
  openXml({ withoutText: true, select: FAULT_PARTS.map((source) => ({ setting: "url", source })) }),
);
const xmlReader = lazily(() => openXml({ withoutText: true, arrays: [] }));
const jsonReader = lazily(() => openJson());

/** Many servers label all that they send as text or HTML, so the reply's first character counts as well. */
async function documentIn(payload: string, contentType = ""): Promise<unknown> {
  const start = payload.slice(0, 1000).trimStart();
  if (start === "") return payload;
  if (start.startsWith("<")) return (await (await xmlReader()).whole({ payload })).object;
  const isJson = /^(\{|\[\s*[[\]{"\d])/.test(start) || /^[^;]*[/+]json\s*(;|$)/i.test(contentType);
  return isJson ? (await (await jsonReader()).whole({ payload })).payload : payload;
}

export const replyReader = (host: Pick<PipelineHost, "jsonata">): ReplyReader => ({
  async soapFaultIn(envelope) {
    const { selected = [] } = await (await faultReader()).whole({ payload: envelope });
    const [isFault, code = "", reason = "", detail = ""] = selected;
    return isFault === true ? { code: String(code), reason: String(reason), detail: String(detail) } : undefined;
  },
  compile(setting, source) {
    const query = new Query(host, setting, source, true);
    return async (reply) => query.evaluate(reply, await documentIn(reply.payload, reply.contentType));
  },
});
