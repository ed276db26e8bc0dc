export function cutEvery(pieceBytes, bytes) {
  const length = Math.ceil(bytes.length / pieceBytes);
  return Array.from({ length }, (_, index) => bytes.subarray(index * pieceBytes, (index + 1) * pieceBytes));
}
