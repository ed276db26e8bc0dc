/** The gateway's fixed limits. Those that an operator can change are broker settings. */

/** Every frame starts with its size. */
export const SIZE_BYTES = 4;

/** One read from a socket. A request that fits needs no buffer of its own; a larger one reserves its size first. */
export const WINDOW_BYTES = 16 << 10;

/** The largest request of a client that has not logged in. */
export const MAX_STRANGER_REQUEST_BYTES = 8 << 10;

/** How long a client may take over the TLS handshake, and then again over logging in. */
export const LOGIN_MS = 10_000;

/** The least that a write counts in its budget, for the objects that follow it through the broker. */
export const MIN_CHARGE_BYTES = 2 << 10;

/** A connection starts no more requests while this much of its replies is unwritten. */
export const MAX_UNSENT_BYTES = 64 << 10;

/** Array elements in one request, nested ones included. */
export const MAX_ELEMENTS = 500_000;

/** Deadlines are checked this often, for all connections at once. */
export const SWEEP_MS = 500;

/** How long a connection may make no progress on a half-sent request or an unread reply. */
export const STALL_MS = 30_000;

/** The same for a sender, while others wait for the bytes that it has reserved. */
export const CONTENDED_SEND_STALL_MS = 1000;

/** The same for a reader, while unread replies exceed their budget. The system reports a reader's progress coarsely. */
export const CONTENDED_READ_STALL_MS = 5000;

/** A request must arrive whole within this time, however steadily it trickles. */
export const ARRIVAL_MS = 120_000;

/** How long a stopping gateway waits for the writes in flight. */
export const DRAIN_MS = 3000;
