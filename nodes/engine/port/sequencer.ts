import { LinkedList, type ListNode } from "../../model/linked-list.js";

/** Keeps jobs in the order in which they began, for those whose outcome must be written in that order. */
export type Line = LinkedList<Ticket>;
export const newLine = (): Line => new LinkedList();

/** One job's place in a line. */
export class Ticket {
  private readonly place: ListNode<Ticket>;
  private onTurn?: () => void;

  constructor(
    private readonly line: Line,
    /** An earlier message is on its way back to the queue, and will run again after this one. */
    private overtakes: boolean,
  ) {
    this.place = line.add(this);
  }

  /** Resolves once all before it have left: with true, or with false if it must run again to keep its place. */
  async turn(): Promise<boolean> {
    if (this.place.previous) await new Promise<void>((resolve) => (this.onTurn = resolve));
    return !this.overtakes;
  }

  /** `requeued`: it will run again, so all behind it would overtake it. */
  leave(requeued: boolean): void {
    for (let later = this.place.next; requeued && later; later = later.next) later.member.overtakes = true;
    this.line.remove(this.place);
    this.onTurn?.();
    this.line.first?.member.onTurn?.();
  }
}
