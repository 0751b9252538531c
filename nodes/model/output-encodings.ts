// The encodings in which text can be written. The editor checks settings with this file, so it imports nothing of Node's.
import { isDosCodePage, withCodePageNamed } from "./code-pages.js";

export interface OutputEncoding {
  /** Its name in an XML declaration or a Content-Type. */
  charset: string;
  /** Its name for iconv-lite. */
  codec: string;
  /** Text in this encoding starts with a byte order mark. */
  marked: boolean;
}

const UNICODE: Record<string, OutputEncoding> = {
  "utf-8": { charset: "utf-8", codec: "utf-8", marked: false },
  "utf-8-bom": { charset: "utf-8", codec: "utf-8", marked: true },
  // XML and spreadsheets need the mark to read UTF-16, and text that has it is labelled without its byte order.
  "utf-16le": { charset: "utf-16", codec: "utf-16le", marked: true },
  "utf-16be": { charset: "utf-16", codec: "utf-16be", marked: true },
};

/**
 * TextDecoder reads these as the larger code page that contains them. A partner who asks for one of them may not, so
 * they are written strictly: ISO-8859-1 has no euro sign.
 */
const SUBSETS: [charset: string, labels: RegExp][] = [
  ["us-ascii", /ascii|^ansi_/],
  ["iso-8859-1", /8859-?1(:|$)|^(csiso)?l(atin)?1$|819$|-ir-100$/],
  ["iso-8859-9", /8859-?9(:|$)|^(csiso)?l(atin)?5$|-ir-148$/],
  ["iso-8859-11", /8859-?11$/],
  ["tis-620", /^tis-620$/],
];

/** TextDecoder reads these, but iconv-lite cannot write them. */
const READ_ONLY = ["iso-2022-jp", "iso-8859-8-i", "x-mac-cyrillic", "x-user-defined"];

function readerOf(label: string): string | undefined {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

/** The encoding that a setting names, if it is one that can be both written and read. */
export function outputEncodingNamed(name: string): OutputEncoding | undefined {
  if (Object.hasOwn(UNICODE, name)) return UNICODE[name];
  const label = withCodePageNamed(name);
  if (Object.hasOwn(UNICODE, label)) return UNICODE[label];
  const reader = isDosCodePage(label) ? label : readerOf(label);
  if (reader === undefined || READ_ONLY.includes(reader)) return undefined;
  const charset = SUBSETS.find(([, labels]) => labels.test(label))?.[0] ?? reader;
  return UNICODE[reader] ?? { charset, codec: charset, marked: false };
}

/** Whether it names UTF-8 with no mark, which is how Node-RED's own nodes write text. */
export const isPlainUtf8 = (name: string): boolean => outputEncodingNamed(name) === UNICODE["utf-8"];
