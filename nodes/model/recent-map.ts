/** A map that keeps at least the `least` entries that were set last, and at most twice as many. */
export class RecentMap<K, V> {
  private newer = new Map<K, V>();
  private older = new Map<K, V>();

  constructor(private readonly least: number) {}

  get(key: K): V | undefined {
    return this.newer.get(key) ?? this.older.get(key);
  }

  set(key: K, value: V): void {
    if (this.newer.size >= this.least) [this.older, this.newer] = [this.newer, new Map()];
    this.newer.set(key, value);
  }
}
