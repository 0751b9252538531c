// Two ways of keeping concurrent work on one file or folder apart.

interface Waiter<Item> {
  item: Item;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * For each key, runs `work` one call at a time. Whatever arrives during a call goes into the next one together,
 * and so shares its sync.
 */
export function coalesced<Item>(work: (key: string, items: Item[]) => Promise<void>) {
  const queues = new Map<string, Waiter<Item>[]>();

  async function drain(key: string, queue: Waiter<Item>[]): Promise<void> {
    while (queue.length > 0) {
      const group = queue.splice(0);
      try {
        await work(
          key,
          group.map(({ item }) => item),
        );
        for (const waiter of group) waiter.resolve();
      } catch (error) {
        for (const waiter of group) waiter.reject(error);
      }
    }
    queues.delete(key);
  }

  return (key: string, item: Item): Promise<void> =>
    new Promise((resolve, reject) => {
      const running = queues.get(key);
      const queue = running ?? [];
      queue.push({ item, resolve, reject });
      if (running) return;
      queues.set(key, queue);
      void drain(key, queue);
    });
}

/** The work that was queued last, for each key. */
const tails = new Map<string, Promise<unknown>>();

/** Runs `work` after all earlier work of the same key has ended. */
export function serialized<T>(key: string, work: () => Promise<T>): Promise<T> {
  const tail = (tails.get(key) ?? Promise.resolve()).then(work, work).finally(() => {
    if (tails.get(key) === tail) tails.delete(key);
  });
  tails.set(key, tail);
  return tail;
}
