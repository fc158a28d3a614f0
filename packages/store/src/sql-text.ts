/** PostgreSQL's `text` holds neither NUL nor half a surrogate pair. JSON escapes both, and other columns use these. */

const mark = "\u0001"
// oxlint-disable-next-line no-control-regex -- these are the characters to escape
const unstorable = /[\u0000\u0001\p{Surrogate}]/gu
const escaped = new RegExp(`${mark}(.{4})`, "g")

/** Ordinary text is stored as it is, and no two texts are stored alike. */
export const toKey = (text: string): string =>
  text.replace(unstorable, (unit) => mark + unit.charCodeAt(0).toString(16).padStart(4, "0"))

export const fromKey = (key: string): string =>
  key.replace(escaped, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))

/** For titles, which are only searched: one character for one, so that no search matches part of an escape. */
export const searchable = (text: string): string =>
  text
    .replace(/[A-Z]+/g, (upper) => upper.toLowerCase())
    .replace(unstorable, (unit) => String.fromCodePoint(0x100000 + unit.charCodeAt(0)))
