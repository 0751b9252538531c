import { createHash, timingSafeEqual } from "node:crypto";
import { isRecord, type Msg } from "../../model/message.js";
import { SettingError } from "../../settings/fields.js";

const digestOf = (key: string): Buffer => createHash("sha256").update(key).digest();

function parseKeys(json: string): [party: string, key: string][] {
  let parsed: unknown;
  try {
    parsed = JSON.parse(json);
  } catch {
    // The parser's message would quote a key.
  }
  const entries = isRecord(parsed) ? Object.entries(parsed) : [["", undefined]];
  if (!entries.every(([, key]) => typeof key === "string" && key !== "")) {
    throw new SettingError("partyKeys", 'must be JSON such as {"party name": "key"}, with no empty key');
  }
  if (new Set(entries.map(([, key]) => key)).size < entries.length) {
    throw new SettingError("partyKeys", "two parties have the same key");
  }
  return entries as [string, string][];
}

/** A bearer token, or the password of basic credentials; their user name if there is no password. */
function keyIn({ req }: Msg): string | undefined {
  const header = isRecord(req) && isRecord(req.headers) ? req.headers.authorization : undefined;
  const [, scheme, value] = /^(bearer|basic) +(\S.*)$/i.exec(typeof header === "string" ? header : "") ?? [];
  if (value === undefined || scheme?.toLowerCase() === "bearer") return value;
  const [user, ...password] = Buffer.from(value, "base64").toString().split(":");
  return password.join(":") || user;
}

/** Finds the party of an HTTP request by its key. */
export class PartyKeys {
  private readonly digests: [party: string, digest: Buffer][];

  /** @throws SettingError */
  constructor(json: string | undefined) {
    this.digests = (json ? parseKeys(json) : []).map(([party, key]) => [party, digestOf(key)]);
  }

  /** Takes the same time whichever party it finds, and however close a wrong key comes. */
  partyOf(msg: Msg): string | undefined {
    const key = keyIn(msg);
    if (key === undefined) return undefined;
    const offered = digestOf(key);
    return this.digests.filter(([, digest]) => timingSafeEqual(digest, offered))[0]?.[0];
  }
}
