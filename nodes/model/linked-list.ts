/** A member's place in a list, by which it is removed. */
export class ListNode<T> {
  next: ListNode<T> | undefined = undefined;

  constructor(
    readonly member: T,
    public previous: ListNode<T> | undefined,
  ) {}
}

/**
 * A list, in order of joining, for members that come and go by the thousand. A Set would do, but V8 keeps each table
 * that a Set has outgrown chained to the next, members and all, until a full collection. For a port's jobs, that
 * costs a tenth more CPU time and memory.
 */
export class LinkedList<T> {
  size = 0;
  first: ListNode<T> | undefined;
  private last: ListNode<T> | undefined;

  add(member: T): ListNode<T> {
    const place = new ListNode(member, this.last);
    if (this.last) this.last.next = place;
    else this.first = place;
    this.size++;
    return (this.last = place);
  }

  /** It must be called only once for each place. */
  remove(place: ListNode<T>): void {
    const { previous, next } = place;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    place.previous = place.next = undefined;
    this.size--;
  }

  /** Gives a copy, so that members may be removed while it is iterated. */
  all(): T[] {
    const members: T[] = [];
    for (let place = this.first; place; place = place.next) members.push(place.member);
    return members;
  }
}
