// The choices for a transform node's `kind`, in the order in which its dialog offers them. The first is the default.
//
// A kind's settings.ts is all that is loaded here, so the editor can bundle this file and Node-RED starts without any
// library. The editor finds a kind's editor.ts by its name, and a node that uses it finds its transform.ts in the same way.
export const KINDS = [
  require("./jsonata/settings.js") as typeof import("./jsonata/settings.js"),
  require("./xslt/settings.js") as typeof import("./xslt/settings.js"),
  require("./xml-to-object/settings.js") as typeof import("./xml-to-object/settings.js"),
  require("./object-to-xml/settings.js") as typeof import("./object-to-xml/settings.js"),
  require("./object-to-csv/settings.js") as typeof import("./object-to-csv/settings.js"),
  require("./xml-to-flatfile/settings.js") as typeof import("./xml-to-flatfile/settings.js"),
  require("./validate/settings.js") as typeof import("./validate/settings.js"),
  require("./openpgp/settings.js") as typeof import("./openpgp/settings.js"),
].map(({ kind }) => kind);
