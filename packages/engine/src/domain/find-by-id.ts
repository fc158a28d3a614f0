/** A reply may have thousands of parts, and every commit looks for one of them. */

/** Parts get ascending ids, so it searches by halves first. Those that two machines made may be out of order. */
export const indexOfID = (items: ReadonlyArray<{ readonly id: string }>, id: string): number => {
  for (let [low, high] = [0, items.length - 1]; low <= high;) {
    const middle = (low + high) >> 1
    const found = items[middle]?.id ?? id
    if (found === id) return middle
    if (found < id) low = middle + 1
    else high = middle - 1
  }
  return items.findIndex((item) => item.id === id)
}
