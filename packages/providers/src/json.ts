/** Lenient reading and cached writing of JSON. Frames are read by hand: a Schema costs more than the rest of a delta. */

export type Fields = Readonly<Record<string, unknown>>

const noFields: Fields = {}
const noItems: ReadonlyArray<unknown> = []

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value)

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : noFields)
export const itemsOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : noItems)
export const stringOf = (value: unknown): string => (typeof value === "string" ? value : "")
export const countOf = (value: unknown): number =>
  typeof value === "number" && Number.isFinite(value) && value > 0 ? value : 0

/** Gives `undefined` for text that is not JSON. */
export const parseJson = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** `JSON.stringify` escapes a surrogate only when it is alone. An escaped backslash is matched to be stepped over. */
const refusedEscape = /\\(?:\\|u0000|ud[89a-f]..)/g

/**
 * Every byte of a request is written here. Providers refuse NUL and half of a surrogate pair, so one cut emoji in the
 * history would fail every later request.
 */
export const toJson = (value: unknown): string => {
  const json = JSON.stringify(value)
  return json.includes("\\u") ? json.replace(refusedEscape, (found) => (found === "\\\\" ? found : "\uFFFD")) : json
}

/** Encodes each object once, for as long as it lives. */
export const encodeOnce = <Key extends object, Encoded>(encode: (key: Key) => Encoded): ((key: Key) => Encoded) => {
  const cache = new WeakMap<Key, Encoded>()
  return (key) => {
    let json = cache.get(key)
    if (json === undefined) cache.set(key, (json = encode(key)))
    return json
  }
}

/** Unlike `join`, this copies nothing, so a request's text is copied once, as it is sent. Empty items are left out. */
export const joinJson = (items: ReadonlyArray<string>): string =>
  items.reduce((list, item) => (list === "" || item === "" ? list + item : `${list},${item}`), "")
