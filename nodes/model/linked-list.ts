/** A member's place in a roster, by which it leaves. */
export class Place<T> {
  next: Place<T> | undefined = undefined;

  constructor(
    readonly member: T,
    public previous: Place<T> | undefined,
  ) {}
}

/**
 * A list, in order of joining, for members that come and go by the thousand. A Set would do, but V8 keeps each table
 * that a Set has outgrown chained to the next, members and all, until a full collection.
 */
export class Roster<T> {
  size = 0;
  first: Place<T> | undefined;
  private last: Place<T> | undefined;

  add(member: T): Place<T> {
    const place = new Place(member, this.last);
    if (this.last) this.last.next = place;
    else this.first = place;
    this.size++;
    return (this.last = place);
  }

  /** Once only for each place. */
  remove(place: Place<T>): void {
    const { previous, next } = place;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    place.previous = place.next = undefined;
    this.size--;
  }

  /** A copy, so that members may leave while it is gone through. */
  all(): T[] {
    const members: T[] = [];
    for (let place = this.first; place; place = place.next) members.push(place.member);
    return members;
  }
}
