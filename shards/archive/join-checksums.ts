/** CRC32C's polynomial. As in the checksum itself, the highest bit stands for x to the power of 0. */
const POLYNOMIAL = 0x82f63b78;
const X_TO_THE_8TH = 0x00800000;

function multiply(a: number, b: number): number {
  let product = 0;
  for (let bits = a | 0, term = b; bits !== 0; bits <<= 1) {
    product ^= term & (bits >> 31);
    term = (term >>> 1) ^ (POLYNOMIAL & -(term & 1));
  }
  return product;
}

/** What following bytes multiply a checksum by: 1 byte, 2, 4 and so on. */
const FACTORS = new Int32Array(31);
for (let bit = 0, factor = X_TO_THE_8TH; bit < FACTORS.length; bit++, factor = multiply(factor, factor)) {
  FACTORS[bit] = factor;
}

/** The CRC32C of two runs of bytes, one after the other, from that of each. The library has no call for this. */
export function joinChecksums(first: number, second: number, secondBytes: number): number {
  let shifted = first;
  for (let bit = 0; secondBytes >> bit !== 0; bit++) {
    if ((secondBytes >> bit) & 1) shifted = multiply(shifted, FACTORS[bit] as number);
  }
  return (shifted ^ second) >>> 0;
}
