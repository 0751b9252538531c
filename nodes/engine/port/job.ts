import type { ListNode } from "../../model/linked-list.js";
import type { Msg } from "../../model/message.js";
import { decode, encode } from "../../store/codec.js";
import type { Claimed } from "../../store/driver.js";
import type { State, Update } from "../../store/operations.js";
import { rememberBody, type DecodedBody } from "../message/body.js";
import { decodeMeta, esbOf, termsOf, type Meta } from "../message/meta.js";
import type { Ticket } from "./sequencer.js";

/** A stored message that a port is working on, from its claim until its outcome is given to the store. */
export class Job {
  /** `meta` differs from what is stored. */
  metaChanged = false;
  /** Its outcome has been given to the store. */
  ended = false;
  /** It is suspected of killing the process, and shares its attempt with no other. */
  isolated = false;
  /** Its entry in the dispatcher's list of jobs, and its place in the order of commits. It has both until it ends. */
  slot?: ListNode<Job>;
  ticket?: Ticket;
  /** The run or attempt that is in progress. */
  work?: { abandon(): void };

  /** What `body` last gave, by which a message that is handed on unchanged is known. */
  decodedBody?: DecodedBody;

  private decoded?: Meta;
  private terms?: string[];

  constructor(
    readonly queue: number,
    readonly message: Claimed,
    /** It waits behind the head of its lane and goes out in one batch with it. It is not claimed, and holds no slot. */
    readonly follower = false,
  ) {}

  /** It is decoded on first use. Use `change` to alter it. */
  get meta(): Meta {
    return (this.decoded ??= decodeMeta(this.message.meta));
  }

  /** A job lives until its outcome is synced, and should not keep its whole run in memory for that long. */
  end(): void {
    this.ended = true;
    this.work = this.slot = this.ticket = this.decodedBody = undefined;
    if (!this.metaChanged) this.decoded = undefined;
  }

  get id(): string {
    return this.message.id;
  }

  /** The number of the attempt that is being made, from 1. */
  get attempt(): number {
    return this.message.attempts + 1;
  }

  /** A new copy of the message as its port took it in. */
  body(): Msg {
    const { body } = this.message;
    const msg = decode<Msg>(body);
    if (this.slot) this.decodedBody = rememberBody(body, msg);
    return msg;
  }

  /** The changes are stored with the job's outcome. */
  change(changes: Partial<Meta>): void {
    Object.assign(this.meta, changes);
    this.metaChanged = true;
  }

  /** Search terms besides those of its `meta`. They are stored with the job's outcome. */
  addTerms(terms: string[]): void {
    this.terms = terms;
    this.metaChanged = true;
  }

  attachEsb(msg: Msg, port: string): Msg {
    msg.esb = esbOf(this.message, this.meta, port, this.attempt);
    return msg;
  }

  /** The change to `state`, which applies only while this job still holds the message. */
  update(state: State): Update {
    const update: Update = { op: "update", id: this.id, queue: this.queue, state };
    if (this.follower) Object.assign(update, { states: ["queued"], optional: true });
    else update.claim = this.message.claim;
    if (this.metaChanged && state !== "active") {
      update.meta = encode(this.meta);
      update.terms = this.terms ? [...new Set([...termsOf(this.meta), ...this.terms])] : termsOf(this.meta);
    }
    return update;
  }

  /** The update that stores the changes to `meta` while the job goes on. */
  save(): Update {
    this.message.meta = encode(this.meta);
    this.metaChanged = false;
    return { ...this.update("active"), meta: this.message.meta };
  }

  /** The update that finishes the message. */
  done(): Update {
    const update = this.update("done");
    update.attempts = this.attempt;
    update.failure = null;
    return update;
  }
}
