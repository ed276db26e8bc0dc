import { EMPTY } from '../codec/bytes.js';
import { type Pieces, sliceOf } from '../codec/pieces.js';
import { BATCH_HEADER_BYTES, batchBytes } from './batch.js';

/** Steps through the headers of whole, trusted batches, wherever their pieces are cut. */
export class BatchWalk {
  /** The current batch's header lies in `buffer` at `at`. */
  buffer = EMPTY;
  at = 0;
  /** Where the batch begins among all the bytes. After the last batch, where they end. */
  position = 0;
  size = 0;
  private index = 0;
  private piecePosition = 0;

  constructor(private readonly pieces: Pieces) {}

  next(): boolean {
    const { pieces } = this;
    const position = this.position + this.size;
    this.position = position;
    this.size = 0;
    let piece = pieces[this.index];
    while (piece !== undefined && position >= this.piecePosition + piece.length) {
      this.piecePosition += piece.length;
      piece = pieces[++this.index];
    }
    if (piece === undefined) return false;
    const at = position - this.piecePosition;
    const isCut = at + BATCH_HEADER_BYTES > piece.length;
    this.buffer = isCut ? Buffer.concat(sliceOf(pieces, position, position + BATCH_HEADER_BYTES)) : piece;
    this.at = isCut ? 0 : at;
    this.size = batchBytes(this.buffer, this.at);
    return true;
  }
}
