// With Node-RED's default settings, the admin API and the flows' own HTTP endpoints share one root.
import type { Express, Request } from "express";

/** Express has no public way to ask for an app's routes. The `http in` node reads the same list. */
interface Routed {
  _router?: { stack: { regexp: RegExp; route?: { methods: Record<string, boolean | undefined> } }[] };
  path(): string;
}

/** Whether a node, such as `http in`, has a route for the request in `app`, where the flows have their endpoints. */
export function hasRouteFor(app: Express, request: Request): boolean {
  const routed = app as unknown as Routed;
  const root = routed.path().replace(/\/+(?=\/|$)/g, "");
  const whole = request.baseUrl + request.path;
  if (!whole.toLowerCase().startsWith(`${root}/`.toLowerCase())) return false;
  const path = whole.slice(root.length);
  const methods = ["_all", request.method.toLowerCase(), ...(request.method === "HEAD" ? ["get"] : [])];
  return (routed._router?.stack ?? []).some(
    ({ route, regexp }) => methods.some((method) => route?.methods[method]) && regexp.test(path),
  );
}
