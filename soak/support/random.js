/** A number from 0 up to 1 that depends only on its arguments, so that no call's plan depends on timing. */
export function draw(seed, index, purpose) {
  let hash = Math.imul(seed, 0x9e3779b1) ^ Math.imul(index, 0x85ebca6b) ^ Math.imul(purpose, 0xc2b2ae35);
  hash = Math.imul(hash ^ (hash >>> 16), 0x7feb352d);
  hash = Math.imul(hash ^ (hash >>> 15), 0x846ca68b);
  return ((hash ^ (hash >>> 16)) >>> 0) / 2 ** 32;
}

/** One key of `{ key: share }`, or `otherwise` for what the shares leave of 1. */
export function choose(drawn, shares, otherwise) {
  let sum = 0;
  for (const key in shares) {
    sum += shares[key];
    if (drawn < sum) return key;
  }
  return otherwise;
}
