// `http request` sends any answer, and by default any failure to connect, to its output.
import type { Msg } from "../../model/message.js";
import { readsOfMustache, recordsIn, type Read } from "../addresses.js";
import type { Shim, ShimContext } from "../behaviour.js";
import type { NodeConfig } from "../node-red.js";
import { reportStatus } from "../reported-failures.js";

export const readsOfHttpRequest = ({ url, method, headers }: NodeConfig): Read[] => [
  ...(url ? readsOfMustache(url) : ["url"]),
  ...(method === "use" ? ["method"] : []),
  ...recordsIn(headers).flatMap(({ keyValue, keyType, valueValue, valueType }) => [
    { value: keyValue, type: keyType },
    { value: valueValue, type: valueType },
  ]),
  ..."headers cookies followRedirects rejectUnauthorized requestTimeout".split(" "),
];

export function shimHttpRequest(context: ShimContext): Shim {
  return {
    sent(outputs) {
      const place = context.runOf(outputs as Msg);
      if (place) reportStatus(place.branch, place.atNode, outputs as Msg);
    },
  };
}
