// Who is calling, from where, and what they may do.
import type { Request, Response } from "express";
import type { NodeRed } from "../wires/node-red.js";
import { HttpError } from "./route.js";

/** What Node-RED's permission check leaves on a request. A token's scope may be narrower than its user's permissions. */
type Authenticated = Request & { user?: { username?: string }; authInfo?: { scope?: unknown } };

const WRITE_SCOPES: unknown[] = ["*", "write", "*.write", "esb.write"];

export interface AdminUser {
  user: string | undefined;
  mayWrite: boolean;
}

/** Node-RED's own permission check decides. If it refuses, it answers the request, and this never resolves. */
export async function admit(
  RED: NodeRed,
  request: Request,
  response: Response,
  permission: string,
): Promise<AdminUser> {
  await new Promise((resolve) => RED.auth.needsPermission(permission)(request, response, resolve));
  const { user, authInfo } = request as Authenticated;
  if (!("adminAuth" in RED.settings && RED.settings.adminAuth)) return { user: user?.username, mayWrite: true };
  // Node-RED lets a request pass when looking up its user has failed.
  if (!user) throw new HttpError(401, "Node-RED could not tell who is calling.");
  const scopes: unknown[] = [authInfo?.scope].flat(Infinity);
  return { user: user.username, mayWrite: scopes.some((scope) => WRITE_SCOPES.includes(scope)) };
}

/** A browser says where a request comes from. A script sends neither header. */
export function isFromAnotherSite({ headers }: Request): boolean {
  const site = headers["sec-fetch-site"];
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  // Over plain HTTP there is only the origin to go by, and a proxy may have replaced the host. The editor is then known
  // by a header that a browser lets no other site set.
  if (headers.origin === undefined || headers["node-red-api-version"] !== undefined) return false;
  return URL.parse(headers.origin)?.host !== headers.host;
}
