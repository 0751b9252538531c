// Runs overlap, and end in any order. What they hand to an ordered port must still be committed in the order in which
// their messages were claimed. So each job takes a ticket when it is claimed, and can wait for its turn to commit.
import { LinkedList, type ListNode } from "../../model/linked-list.js";

/** The tickets of the jobs that must keep their order, oldest first. */
export class Sequencer extends LinkedList<Ticket> {}

export class Ticket {
  private readonly node: ListNode<Ticket>;
  private onTurn?: () => void;

  constructor(
    private readonly sequencer: Sequencer,
    /** An earlier message is on its way back to the queue, and would run again after this one. */
    private overtakes: boolean,
  ) {
    this.node = sequencer.add(this);
  }

  /** Resolves once all earlier tickets are released: with true, or with false if the job must run again to keep its place. */
  async turn(): Promise<boolean> {
    if (this.node.previous) await new Promise<void>((resolve) => (this.onTurn = resolve));
    return !this.overtakes;
  }

  /** If the job was `requeued`, it will run again, and every later job would overtake it. */
  release(requeued: boolean): void {
    for (let later = this.node.next; requeued && later; later = later.next) later.member.overtakes = true;
    this.sequencer.remove(this.node);
    this.onTurn?.();
    this.sequencer.first?.member.onTurn?.();
  }
}
