// The broker comes first: its registration tells `t` where this package's words are.
import "../palette/broker/editor.js";
import "../palette/receive-port/editor.js";
import "../palette/transform/editor.js";
import "../palette/route-table/editor.js";
import "../palette/send-port/editor.js";
import "../palette/dead-letter/editor.js";
import "../palette/acknowledge/editor.js";
import "../palette/dialog/editor.js";
import { watchCanvas } from "./canvas.js";
import { watchFormerStores } from "./former-store.js";

watchCanvas();
watchFormerStores();
