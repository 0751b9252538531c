import { request, send } from "../../editor/api.js";

/** Filters of the admin API. */
export type Where = Record<string, string>;

/** The admin API of one broker. */
export class Client {
  constructor(readonly brokerId: string) {}

  get<Answer>(path: string, query: Where = {}): Promise<Answer> {
    return request("GET", this.pathOf(path, query));
  }

  post<Answer>(path: string, body: object = {}): Promise<Answer> {
    return request("POST", this.pathOf(path), body);
  }

  upload<Answer>(path: string, query: Where, file: Blob): Promise<Answer> {
    const content = { contentType: "application/octet-stream", processData: false, data: file as never };
    return send(this.pathOf(path, query), { method: "POST", dataType: "json", ...content });
  }

  /** Downloads by a request, since a plain link could not carry the user's token. */
  async download(path: string, name: string): Promise<void> {
    const blob = await send<Blob>(this.pathOf(path), { xhrFields: { responseType: "blob" } });
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), { href, download: name }).click();
    URL.revokeObjectURL(href);
  }

  private pathOf(path: string, query: Where = {}): string {
    const search = String(new URLSearchParams(query));
    return `${encodeURIComponent(this.brokerId)}/${path}${search && `?${search}`}`;
  }
}
