/** Where a subscriber stands in the order of all commits. */

/** Just after the event at `index` of the commit at `position`; with no index, after the whole commit. */
export interface Cursor {
  readonly position: number
  readonly index?: number | undefined
}

export const formatCursor = (journalID: string, { position, index }: Cursor): string =>
  index === undefined ? `${journalID}:${position}` : `${journalID}:${position}.${index}`

/** A cursor from another journal is as unusable as a garbled one. */
export const parseCursor = (journalID: string, text: string): Cursor | undefined => {
  if (!text.startsWith(`${journalID}:`)) return undefined
  const match = /^(\d{1,15})(?:\.(\d{1,9}))?$/.exec(text.slice(journalID.length + 1))
  return match ? { position: Number(match[1]), index: match[2] ? Number(match[2]) : undefined } : undefined
}
