/** The layer that says when to summarise a session's history, and how to ask for the summary. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { contextOf } from "../domain/model.js"
import type { CompactionFacts, CompactionRules, KeepFacts } from "../domain/rules.js"
import { overriding, type Some } from "../domain/shapes.js"
import { summaryRequest } from "./summary-request.js"

export interface CompactorOptions extends Some<CompactionRules> {
  readonly auto?: boolean | undefined
}

const due = ({ reason, tokens, tokensAfterLast = 0, limit }: CompactionFacts): boolean => {
  if (reason === "overflow") return true
  const context = contextOf(limit)
  const roomForReply = Math.min(Math.max(limit?.output ?? 0, context / 10), context / 4)
  const threshold = context - roomForReply
  // If the last summary made no room, neither will another.
  return tokens > threshold && tokensAfterLast < threshold * 0.9
}

const keep = ({ question, instruction, answer, unseen }: KeepFacts): ReadonlyArray<string> =>
  [question, instruction, answer, unseen].flatMap((id) => id ?? [])

export class Compactor extends Context.Service<Compactor, CompactionRules>()("keelson/Compactor") {
  /** Spread this to replace one rule and keep the others. */
  static readonly defaults: Compactor["Service"] = { due, keep, request: summaryRequest }

  /** With `auto: false`, a session is compacted only on request. */
  static readonly layerWith = ({ auto = true, ...rules }: CompactorOptions): Layer.Layer<Compactor> =>
    Layer.sync(Compactor, () =>
      overriding("Compactor", { ...Compactor.defaults, ...(!auto && { due: () => false }) }, rules),
    )

  static readonly layer: Layer.Layer<Compactor> = Compactor.layerWith({})
}
