/** Bytes that lie in several places, as those in cache pages do. */
export type Pieces = readonly Buffer[];

export function lengthOf(pieces: Pieces): number {
  return pieces.reduce((sum, { length }) => sum + length, 0);
}

/** Views of the bytes from `from` to `to`. None of them is empty. */
export function sliceOf(pieces: Pieces, from: number, to = Infinity): Buffer[] {
  const slice: Buffer[] = [];
  let position = 0;
  for (const piece of pieces) {
    if (position >= to) break;
    const start = Math.max(0, from - position);
    const end = Math.min(piece.length, to - position);
    if (start < end) slice.push(end - start === piece.length ? piece : piece.subarray(start, end));
    position += piece.length;
  }
  return slice;
}
