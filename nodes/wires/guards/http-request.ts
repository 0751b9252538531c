// `http request` sends any answer, and by default any failure to connect, to its output.
import type { Msg } from "../../model/message.js";
import type { Guard, Watched } from "../behaviour.js";
import type { NodeConfig } from "../node-red.js";
import { reportStatus } from "../reports.js";

export function httpAddressPaths({ url, method }: NodeConfig): string[] {
  const tags = url ? [...String(url).matchAll(/\{\{+[&#^]?\s*([\w.$-]+)\s*\}\}/g)].map(([, path]) => path!) : ["url"];
  return [...tags, ...(method === "use" ? ["method"] : []), "headers"];
}

export function guardHttpRequest(watched: Watched): Guard {
  return {
    sent(outputs) {
      const place = watched.placeOf(outputs as Msg);
      if (place) reportStatus(place.branch, place.stay, outputs as Msg);
    },
  };
}
