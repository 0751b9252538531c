import { watchCanvas } from "./canvas.js";
import { watchFormerStores } from "./former-store.js";

watchCanvas();
watchFormerStores();
