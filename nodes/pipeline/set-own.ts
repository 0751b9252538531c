/** An assignment that treats `__proto__`, which a document may well hold, as any other name. */
export function setOwn(target: object, key: string | number, value: unknown): void {
  if (key !== "__proto__") (target as Record<string, unknown>)[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}
