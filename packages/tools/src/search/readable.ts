/** Keeps a search of a folder from showing files that the `read` rules hide. */
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type { ToolContext } from "keelson/engine"
import type { Location } from "../paths.js"
import type { Query } from "./scan.js"
import { search } from "./search.js"

const reading = (name: string) => ({ permission: "read", patterns: [name] })

/** Gives undefined if no rule could hide a file. It looks at no content, so even the count gives none away. */
export const readableFiles = Effect.fnUntraced(function* (
  call: ToolContext,
  folder: Location,
  tree: Pick<Query, "root" | "project" | "glob">,
) {
  const [ofAny, ofProject] = yield* call.judge([{ ...reading("*"), unsure: true }, reading(".")])
  if (ofAny === "allow") return undefined
  const endless = Number.MAX_SAFE_INTEGER
  const { lines: files } = yield* search({ ...tree, regex: undefined, limit: endless, bytes: endless })
  const actions = yield* call.judge(files.map((file) => reading(join(folder.name, relative(folder.path, file)))))
  // Where every read would ask, it is the `grep` rules that decide.
  const only = files.filter(
    (_, index) => actions[index] === "allow" || (actions[index] === "ask" && ofProject === "ask"),
  )
  return { only, hidden: files.length - only.length }
})
