/** Cuts JSON into payloads that fit a PostgreSQL notification, and joins them again. */

/** A payload must be under 8,000 bytes, its header included. */
const frameLength = 7800

const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`

/** `sender` holds no spaces. The JSON is made ASCII, so that it can be cut anywhere and a character is a byte. */
export const toFrames = (sender: string, json: string): ReadonlyArray<string> => {
  const text = json.replace(/[\u0080-\uffff]/g, escapeUnit)
  const count = Math.ceil(text.length / frameLength)
  return Array.from(
    { length: count },
    (_, index) => `${sender} ${index} ${count} ${text.slice(index * frameLength, (index + 1) * frameLength)}`,
  )
}

/** Gives a sender's JSON with its last frame. One that lost a frame is dropped, as are those from `self`. */
export const makeJoiner = (self: string): ((frame: string) => string | undefined) => {
  const begun = new Map<string, Array<string>>()
  return (frame) => {
    const [header, sender, index, count] = /^(\S+) (\d+) (\d+) /.exec(frame) ?? []
    if (header === undefined || sender === undefined || sender === self) return undefined
    const pieces = (index === "0" ? undefined : begun.get(sender)) ?? []
    begun.delete(sender)
    if (pieces.length !== Number(index)) return undefined
    if (pieces.push(frame.slice(header.length)) === Number(count)) return pieces.join("")
    begun.set(sender, pieces)
    return undefined
  }
}
