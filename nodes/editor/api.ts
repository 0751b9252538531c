import { isRecord } from "../model/message.js";
import { t } from "./i18n.js";

function whyRefused({ status, responseJSON }: JQuery.jqXHR): string {
  if (status === 401 || status === 403) return t("editor.request.forbidden");
  if (isRecord(responseJSON) && typeof responseJSON.error === "string") return responseJSON.error;
  if (status === 413) return t("editor.request.tooLarge");
  return status === 0 ? t("editor.request.unreachable") : t("editor.request.failed", { status });
}

/** A failed call of the admin API. Its message is in the user's language, and can be shown as it is. */
export class RequestError extends Error {
  readonly status: number;

  constructor(response: JQuery.jqXHR) {
    super(whyRefused(response));
    this.status = response.status;
  }
}

/** Calls the admin API. Node-RED adds the admin root and the user's token because the URL is relative. */
export function send<Answer>(path: string, settings: JQuery.AjaxSettings): Promise<Answer> {
  return new Promise((resolve, reject) => {
    void $.ajax(`esb/${path}`, settings)
      .done(resolve)
      .fail((response) => reject(new RequestError(response)));
  });
}

export function request<Answer>(method: "GET" | "POST", path: string, body?: unknown): Promise<Answer> {
  const content = body === undefined ? {} : { contentType: "application/json", data: JSON.stringify(body) };
  return send(path, { method, dataType: "json", ...content });
}
