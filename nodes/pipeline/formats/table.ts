// The choices for a receive port's `format`, in the order in which its dialog offers them. The first is the default.
//
// A format's settings.ts is all that is loaded here, so the editor can bundle this file and Node-RED starts without any
// parser. The editor finds a format's editor.ts by its name, and a port that uses it finds its reader.ts in the same way.
export const FORMATS = [
  require("./none/settings.js") as typeof import("./none/settings.js"),
  require("./xml/settings.js") as typeof import("./xml/settings.js"),
  require("./json/settings.js") as typeof import("./json/settings.js"),
  require("./jsonl/settings.js") as typeof import("./jsonl/settings.js"),
  require("./csv/settings.js") as typeof import("./csv/settings.js"),
  require("./flatfile/settings.js") as typeof import("./flatfile/settings.js"),
].map(({ format }) => format);
