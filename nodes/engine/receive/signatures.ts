// A port whose `partySource` is `signature` learns a message's party from work that takes time. That is done as the
// message arrives, so that it can be refused, or found to be a duplicate, before it is stored. A message that could not
// wait then, because a run or a dialog wrote it or the port was stopping, is stored unjudged and judged at its turn.
// So is one that an operator has edited or moved, and one that had no good signature.
import { FaultError, type Fault } from "../../model/failure.js";
import { LinkedList } from "../../model/linked-list.js";
import type { Msg } from "../../model/message.js";
import type { Signers, Verdict } from "../../model/pipeline.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import { decode } from "../../store/codec.js";
import { withParty, type Meta } from "../message/meta.js";

interface Arrival {
  /** The message as it is going to be stored. The flow may change its own object while this waits. */
  body: Uint8Array;
  date: number;
  proceed(verdict?: Verdict): void;
}

export class SignatureCheck {
  private signers?: Promise<Signers>;
  private readonly arrivals = new LinkedList<Arrival>();
  private closed = false;

  constructor(private readonly unauthenticated: ReceivePortSettings["unauthenticated"]) {}

  /** Gives it the port's keys, which may still be loading, and may turn out to be wrong. */
  use(signers: Promise<Signers>): void {
    this.signers = signers;
    // The port reports wrong keys.
    signers.catch(() => undefined);
  }

  /**
   * Calls `proceed` with the verdict, or with none if the keys are wrong or the port is stopping. Messages are judged one
   * at a time, which keeps their order, and keeps a flood of them from taking every worker thread.
   */
  onArrival<T>(body: Uint8Array, date: number, proceed: (verdict?: Verdict) => Promise<T>): Promise<T> {
    if (this.closed) return proceed();
    return new Promise((resolve) => {
      const isIdle = this.arrivals.first === undefined;
      this.arrivals.add({ body, date, proceed: (verdict) => resolve(proceed(verdict)) });
      if (isIdle) void this.judgeArrivals();
    });
  }

  /** The changes that settle a message's party, or the fault for which the verdict keeps the message out. */
  settle(meta: Meta, { party, fault }: Verdict): { changes: Partial<Meta>; fault?: undefined } | { fault: Fault } {
    if (fault && fault.reason !== "unauthorized") return { fault };
    if (fault && this.unauthenticated !== "allow" && meta.signature !== "waived") return { fault };
    return { changes: { ...withParty(meta, party), signature: "judged" } };
  }

  /** Judges a stored message that came on `date`, and gives the changes that settle its party. @throws FaultError */
  async judgeStored(meta: Meta, msg: Msg, date: number): Promise<Partial<Meta>> {
    const settled = this.settle(meta, await this.verify(msg, date));
    if (!settled.fault) return settled.changes;
    const { reason, description } = settled.fault;
    if (reason !== "unauthorized") throw new FaultError(settled.fault);
    const advice = "If it is resumed and still has no good signature, it is let in with no party.";
    throw new FaultError({ ...settled.fault, description: `${description} ${advice}` });
  }

  /** What is waiting goes on at once without a verdict, since its sender may have no way to send it again. */
  close(): void {
    this.closed = true;
    for (let next = this.arrivals.first; next; next = this.arrivals.first) {
      this.arrivals.remove(next);
      next.member.proceed();
    }
    this.signers?.then((signers) => signers.close()).catch(() => undefined);
  }

  private async verify(msg: Msg, date: number): Promise<Verdict> {
    if (!this.signers) throw new Error("The port has no keys.");
    return (await this.signers).verify(msg, date);
  }

  private async judgeArrivals(): Promise<void> {
    for (let next = this.arrivals.first; next; next = this.arrivals.first) {
      const verdict = await this.verify(decode<Msg>(next.member.body), next.member.date).catch(() => undefined);
      if (this.closed) return;
      this.arrivals.remove(next);
      next.member.proceed(verdict);
    }
  }
}
