interface Waiter<Item> {
  item: Item;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * For each key, runs `work` one call at a time. Whatever arrives during a call goes into the next one together,
 * and so shares its sync.
 */
export function grouped<Item>(work: (key: string, items: Item[]) => Promise<void>) {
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

const lastTurns = new Map<string, Promise<unknown>>();

/** Runs `work` after all earlier work of the same key has ended. */
export function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const turn = (lastTurns.get(key) ?? Promise.resolve()).then(work, work).finally(() => {
    if (lastTurns.get(key) === turn) lastTurns.delete(key);
  });
  lastTurns.set(key, turn);
  return turn;
}
