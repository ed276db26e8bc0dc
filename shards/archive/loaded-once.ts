import { LRUCache } from 'lru-cache';

/** Objects never change, so what was loaded once is kept, and readers that come together share one load. */
export class LoadedOnce<Value extends object> {
  private readonly loaded: LRUCache<string, Value>;
  private readonly loading = new Map<string, Promise<Value>>();

  /** `dispose` gets every value that is no longer kept, or was too large to keep. */
  constructor(
    private readonly maxBytes: number,
    private readonly dispose?: (value: Value) => void,
  ) {
    this.loaded = new LRUCache({ maxSize: maxBytes, dispose });
  }

  /** Counts as a use. */
  has(key: string): boolean {
    return this.loaded.get(key) !== undefined || this.loading.has(key);
  }

  peek(key: string): Value | undefined {
    return this.loaded.get(key);
  }

  get(key: string, size: number, load: () => Promise<Value>): Promise<Value> {
    const known = this.loaded.get(key) ?? this.loading.get(key);
    if (known !== undefined) return Promise.resolve(known);
    const loading = load()
      .then((value) => {
        if (size > this.maxBytes) this.dispose?.(value);
        else this.loaded.set(key, value, { size });
        return value;
      })
      .finally(() => this.loading.delete(key));
    this.loading.set(key, loading);
    return loading;
  }
}
