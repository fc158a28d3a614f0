/**
 * Pictures, and other files that come as `data:` URLs, are stored apart from commits under their digest, so each is
 * stored once. This takes them out of a commit's JSON text, and puts them back.
 */
import { hash } from "node:crypto"

/** A smaller one costs less where it is. */
const leastLength = 4096

const key = '"url":"'
/** JSON never holds this character unescaped. So nothing else looks like a reference, and one that is left cannot be parsed. */
const mark = "\u0002"
const reference = new RegExp(`${mark}([0-9a-f]{64}):(\\d+)${mark}`, "g")

export interface Parted {
  readonly text: string
  /** By digest. */
  readonly pictures: ReadonlyMap<string, string>
}

const none: Parted["pictures"] = new Map()

export const takePictures = (json: string): Parted => {
  if (json.length < leastLength) return { text: json, pictures: none }
  const pictures = new Map<string, string>()
  let [text, taken] = ["", 0]
  for (let found, end = 0; (found = json.indexOf(`${key}data:`, end)) >= 0;) {
    const start = found + key.length
    end = json.indexOf('"', start)
    if (end - start < leastLength) continue
    const picture = json.slice(start, end)
    const digest = hash("sha256", picture)
    pictures.set(digest, picture)
    text += `${json.slice(taken, start)}${mark}${digest}:${picture.length}${mark}`
    taken = end
  }
  return { text: text + json.slice(taken), pictures }
}

export const picturesIn = (text: string): ReadonlyArray<{ readonly digest: string; readonly length: number }> =>
  text.includes(mark)
    ? Array.from(text.matchAll(reference), ([, digest = "", length]) => ({ digest, length: Number(length) }))
    : []

/** A picture that is missing or cut short leaves its reference, so the commit reads as damaged. */
export const withPictures = (text: string, find: (digest: string) => string | undefined): string =>
  text.includes(mark)
    ? text.replace(reference, (whole, digest: string, length: string) => {
        const picture = find(digest)
        return picture?.length === Number(length) ? picture : whole
      })
    : text
