// What a message hands down to all that comes of it. The names are stored, so they cannot be changed.
import { agreed } from "./common.js";

/** An error message goes to a `dead-letter` node first. If it fails there, one about that goes to an `error` node. */
export type Level = "dead-letter" | "error";

/** Where a document stood in its interchange. */
export interface SplitPlace {
  /** The id of the interchange. */
  interchange: string;
  /** From 1. */
  number: number;
  isLast?: boolean;
}

/** The engine keeps it, so no flow can change it. */
export interface Lineage {
  party?: string;
  /** How many ports it has passed through. */
  hops: number;
  /** The nodes of the subscribers that it has passed through. */
  subscribers?: string[];
  /** Into how many messages it may have multiplied since it first came back to one of them. */
  spread?: number;
  /** For an error message: the level of the node that it was published to. */
  level?: Level;
  /** For an error message: the key of the queue where the first failure happened. */
  failedAt?: string;
  /** For an error message about an undecrypted body: the key that a send port must hold to take it. */
  sealedFor?: string;
  /** It came of a notice, so its failure raises no other, which could go on for ever. */
  fromNotice?: boolean;
  /** The split documents that it came of, outermost first. An aggregator puts them together again by this. */
  splitFrom?: SplitPlace[];
  /** Stands for what brought it, where its trace does not: a request or a file of several messages, or what brought a group's oldest member. */
  cameWith?: string;
  /** The same for the newest member of a group or a batch. */
  cameWithLast?: string;
  /** The `ordinal` that its first port gave it. */
  cameAs?: number;
  /** Stands for the operator's latest copy or move that it came of, so that it is no duplicate of what that replaces. */
  resubmission?: string;
  /** It came of a group or a batch with such a member, so what it replaces may have another trace. */
  isRegrouped?: boolean;
  /** By the node of each receive port that has let it in under a duplicate key: a digest of the latest, or `SEVERAL_KEYS`. */
  keyedAt?: Record<string, string>;
}

/** The members of a group or a batch were let in under different keys, which may be too many to keep. */
export const SEVERAL_KEYS = "";

export const lineageOf = (from: Lineage): Lineage =>
  ({
    party: from.party,
    hops: from.hops,
    subscribers: from.subscribers,
    spread: from.spread,
    level: from.level,
    failedAt: from.failedAt,
    sealedFor: from.sealedFor,
    fromNotice: from.fromNotice,
    splitFrom: from.splitFrom,
    cameWith: from.cameWith,
    cameWithLast: from.cameWithLast,
    cameAs: from.cameAs,
    resubmission: from.resubmission,
    isRegrouped: from.isRegrouped,
    keyedAt: from.keyedAt,
  }) satisfies Record<keyof Lineage, unknown>;

/** What one member gives to its group or batch. */
export function lineageOfMember({ trace }: { trace: string }, member: Lineage): Lineage {
  const { cameWith = trace, cameWithLast = cameWith, resubmission } = member;
  return { ...lineageOf(member), cameWith, cameWithLast, isRegrouped: resubmission !== undefined || undefined };
}

const union = (a?: string[], b?: string[]): string[] | undefined => (a && b ? [...new Set([...a, ...b])] : (a ?? b));
const least = <T>(a?: T, b?: T): T | undefined => (a && b && b < a ? b : (a ?? b));
const greatest = <T>(a?: T, b?: T): T | undefined => (a && b && b > a ? b : (a ?? b));

function joinKeys(a: Lineage["keyedAt"], b: Lineage["keyedAt"]): Lineage["keyedAt"] {
  if (!a || !b) return a ?? b;
  const joined = { ...a };
  for (const [node, key] of Object.entries(b)) joined[node] = (a[node] ?? key) === key ? key : SEVERAL_KEYS;
  return joined;
}

/**
 * The lineage of what is made of both. What guards against a loop or a leak, or keeps a message from being taken for a
 * duplicate, holds if it holds for either. Ids grow with time, so the least is the oldest.
 */
export const joinLineages = (a: Lineage, b: Lineage): Lineage =>
  ({
    party: agreed(a.party, b.party),
    hops: Math.max(a.hops, b.hops),
    subscribers: union(a.subscribers, b.subscribers),
    spread: greatest(a.spread, b.spread),
    level: a.level === "error" ? a.level : (b.level ?? a.level),
    failedAt: a.failedAt ?? b.failedAt,
    sealedFor: a.sealedFor ?? b.sealedFor,
    fromNotice: a.fromNotice ?? b.fromNotice,
    splitFrom: agreed(a.splitFrom, b.splitFrom),
    cameWith: least(a.cameWith, b.cameWith),
    cameWithLast: greatest(a.cameWithLast, b.cameWithLast),
    cameAs: agreed(a.cameAs, b.cameAs),
    resubmission: greatest(a.resubmission, b.resubmission),
    isRegrouped: a.isRegrouped ?? b.isRegrouped,
    keyedAt: joinKeys(a.keyedAt, b.keyedAt),
  }) satisfies Record<keyof Lineage, unknown>;
