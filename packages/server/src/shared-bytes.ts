/** Writes JSON for streams so that all who send the same long text hold one copy of its bytes. */
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"

export type Piece = string | Uint8Array

const longText = 16 * 1024
const sliceBytes = 64 * 1024
const encoder = new TextEncoder()

/** An entry lasts only while some stream holds a slice of it. */
const encoded = new Map<string, WeakRef<ArrayBufferLike>>()
const unused = new FinalizationRegistry<string>((text) => {
  if (!encoded.get(text)?.deref()) encoded.delete(text)
})

const bytesOf = (text: string): Uint8Array => {
  const known = encoded.get(text)?.deref()
  if (known) return new Uint8Array(known)
  const bytes = new Uint8Array(encoder.encode(JSON.stringify(text)))
  encoded.set(text, new WeakRef(bytes.buffer))
  unused.register(bytes.buffer, text)
  return bytes
}

const isLong = (value: unknown): value is string => typeof value === "string" && value.length >= longText

const holdsLong = (value: unknown): boolean => {
  if (Array.isArray(value)) return value.some(holdsLong)
  if (!Predicate.isObject(value)) return isLong(value)
  for (const key in value) if (holdsLong(value[key])) return true
  return false
}

/** What `JSON.stringify` gives, in pieces. */
export const jsonPieces = (value: unknown): ReadonlyArray<Piece> => {
  if (!holdsLong(value)) return [JSON.stringify(value)]
  const mark = crypto.randomUUID()
  const long: Array<Uint8Array> = []
  const rest = JSON.stringify(value, (_, field) => (isLong(field) ? (long.push(bytesOf(field)), mark) : field))
  return rest.split(`"${mark}"`).flatMap((text, index) => [text, ...long.slice(index, index + 1)])
}

const sourceOf = (piece: Piece | undefined) => (typeof piece === "object" ? piece.buffer : piece)

/** Equal long texts have the very same bytes, for as long as either is held. */
export const samePieces = (a: ReadonlyArray<Piece> = [], b: ReadonlyArray<Piece> = []): boolean =>
  a.length === b.length && a.every((piece, index) => sourceOf(piece) === sourceOf(b[index]))

export const dataFrame = (value: unknown): ReadonlyArray<Piece> => ["data: ", ...jsonPieces(value), "\n\n"]

function* slices(pieces: Iterable<Piece>) {
  let text = ""
  for (const piece of pieces) {
    const isText = typeof piece === "string"
    if (isText) text += piece
    if (isText && text.length < sliceBytes) continue
    yield encoder.encode(text)
    text = ""
    if (isText) continue
    for (let from = 0; from < piece.length; from += sliceBytes) yield piece.subarray(from, from + sliceBytes)
  }
  if (text !== "") yield encoder.encode(text)
}

/** A slice at a time, since a socket copies whatever it is handed and cannot yet send. */
export const toBytes = <E, R>(frames: Stream.Stream<string | Iterable<Piece>, E, R>) =>
  Stream.flatMap(frames, (frame) => Stream.fromIteratorSucceed(slices(typeof frame === "string" ? [frame] : frame), 1))
