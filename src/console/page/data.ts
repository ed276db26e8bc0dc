/** Asking the node, once or again and again. */
import { useEffect, useState } from 'preact/hooks';

export const POLL_MS = 1000;
/** How much of the past a chart shows. */
export const HISTORY_MS = 120_000;

export type Query = Readonly<Record<string, string>>;

/** Rejects with a message that is fit to show. Paths are relative, so that a proxy can put the console under one. */
export async function ask<T>(path: string, query: Query = {}, init: RequestInit = {}): Promise<T> {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, init).catch(() => {
    throw new Error('This node cannot be reached.');
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

/**
 * Repeats `step` while the page is visible, until the result is called. A slow answer earns a longer pause, so that
 * watching a large cluster takes a small share of the node's time.
 */
export function repeat(
  step: (signal: AbortSignal) => Promise<void>,
  onError: (message: string) => void,
  intervalMs = POLL_MS,
): () => void {
  const stopped = new AbortController();
  let timer = 0;
  const turn = async (): Promise<void> => {
    const startMs = performance.now();
    if (!document.hidden) {
      await step(stopped.signal).catch((error: Error) => stopped.signal.aborted || onError(error.message));
    }
    const pauseMs = Math.min(Math.max(intervalMs, 4 * (performance.now() - startMs)), 5 * intervalMs);
    if (!stopped.signal.aborted) timer = window.setTimeout(turn, pauseMs);
  };
  void turn();
  return () => {
    stopped.abort();
    clearTimeout(timer);
  };
}

export interface Reading<Value> {
  readonly atMs: number;
  readonly value: Value;
}

export interface Polled<T, Kept> {
  /** The last answer, which stays while later ones fail. */
  readonly data: T | null;
  readonly error: string | null;
  /** What `keep` took from each recent answer. */
  readonly history: readonly Reading<Kept>[];
}

export function usePolled<T, Kept = never>(path: string, query: Query = {}, keep?: (data: T) => Kept): Polled<T, Kept> {
  const [state, setState] = useState<Polled<T, Kept>>({ data: null, error: null, history: [] });
  useEffect(() => {
    const step = async (signal: AbortSignal): Promise<void> => {
      const data = await ask<T>(path, query, { signal });
      const atMs = Date.now();
      const latest = keep === undefined ? [] : [{ atMs, value: keep(data) }];
      setState(({ history }) => ({
        data,
        error: null,
        history: [...history.filter((old) => old.atMs >= atMs - HISTORY_MS), ...latest],
      }));
    };
    return repeat(step, (error) => setState((old) => ({ ...old, error })));
  }, [path, JSON.stringify(query)]);
  return state;
}

/** The address of a page. */
export function linkTo(page: string, query: Query = {}): string {
  return `#/${page}?${new URLSearchParams(query)}`.replace(/\?$/, '');
}
