/**
 * The transactions of one transactional id are numbered, and each marker names the one that it ends. A copy that a
 * retry or an earlier coordinator left on its way thus cannot end a later transaction, even one of the same epoch.
 * The number travels in the marker's field for the coordinator's epoch, which is an int32, so it wraps.
 */
export const NO_SERIAL = -1;

const SERIAL_MASK = 0x7fffffff;
/** How far behind a late marker can be. Any other number is taken to be ahead. */
const LATE_SERIALS = 2 ** 24;

export function nextSerial(serial: number): number {
  return (serial + 1) & SERIAL_MASK;
}

/** Whether transaction `serial` is over in a partition whose last marker for the producer was `lastEnded`. */
export function hasEnded(serial: number, lastEnded: number): boolean {
  return lastEnded !== NO_SERIAL && ((lastEnded - serial) & SERIAL_MASK) < LATE_SERIALS;
}
