/** Pictures that come by pasting: from the clipboard, or as the path that a terminal types for a dropped file. */
import { statSync } from "node:fs"
import { getNativeClipboard } from "@earendil-works/pi-tui"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type Attached, attachBytes } from "../attachments.js"

export const clipboardPicture = async (): Promise<Attached> => {
  const bytes = await getNativeClipboard()?.getImage()
  if (bytes) return Effect.runPromise(attachBytes("clipboard", bytes))
  const why = bytes === null ? "The clipboard holds no picture." : "The clipboard cannot be read here."
  throw new Error(`${why} Drop a picture on the terminal, or use /attach PATH.`)
}

/** Terminals quote a path, or put a backslash before each space. */
export const unquoted = (path: string): string => /^(['"])(.*)\1$/.exec(path)?.[2] ?? path.replace(/\\(.)/g, "$1")

/** The path of a picture on this machine, if that is all that `key` pastes. */
export const droppedPicture = (key: string): string | undefined => {
  // oxlint-disable-next-line no-control-regex
  const path = unquoted(/^\x1b\[200~(.{1,4096})\x1b\[201~$/.exec(key)?.[1]?.trim() ?? "")
  const isPicture = /^\/.*\.(?:png|jpe?g|gif|webp)$/i.test(path)
  return isPicture && Result.getOrUndefined(Result.try(() => statSync(path).isFile())) ? path : undefined
}
