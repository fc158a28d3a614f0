/** Works out how messages are read: which model judges, whether a message holds calls, and the host's own phrases. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import { type Phrase, SessionControl } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import { Catalog } from "#internal/engine"
import { parseModelRef } from "#internal/protocol"
import type { Config } from "./config.js"
import { type Document, fieldError } from "./document.js"
import { expectedModel, whyMissing } from "./providers.js"
import type { Settings } from "./settings.js"

type Providers = Config["provider"]

/** A gateway that borrows a vendor's id need not serve that vendor's models, so the address decides. */
export const vendorAtHome = (providers: Providers, providerID: string): Catalog.Vendor | undefined => {
  const baseURL = providers[providerID]?.options.baseURL
  if (baseURL === undefined) return undefined
  const vendor = Catalog.vendorOf({ providerID, baseURL })
  return vendor?.routes.some((route) => new URL(route.baseURL).origin === new URL(baseURL).origin) ? vendor : undefined
}

const smallModelBeside = (providers: Providers, { providerID }: ModelRef): ModelRef | undefined => {
  const modelID = vendorAtHome(providers, providerID)?.smallModel
  return modelID && !whyMissing(providers, { providerID, modelID }) ? { providerID, modelID } : undefined
}

const lookUp = (providers: Providers, name: string): { readonly ref?: ModelRef; readonly problem?: string } => {
  const ref = parseModelRef(name.trim())
  if (!ref) return { problem: expectedModel }
  const problem = whyMissing(providers, ref)
  return problem ? { problem } : { ref }
}

/** The rules are asked, since only they know what they set aside: quotations, code and log lines. */
const isReadable = (phrase: Phrase): Effect.Effect<boolean> =>
  Effect.suspend(() => Layer.build(SessionControl.layerWith({ phrases: [phrase] }))).pipe(
    Effect.scoped,
    Effect.exit,
    Effect.map(Exit.isSuccess),
  )

export const resolveControl = Effect.fnUntraced(function* (
  documents: ReadonlyArray<Document>,
  { control: { judge, holds = true, phrases = [], ...rest } = {}, small_model }: Settings,
  providers: Providers,
  model: ModelRef | undefined,
) {
  for (const [index, phrase] of phrases.entries()) {
    if (yield* isReadable(phrase)) continue
    const path = ["control", "phrases", index, "phrase"]
    return yield* fieldError(documents, path, "expected at least one word outside quotes")
  }
  if (judge === false) return { judge: undefined, holds, phrases, ...rest }
  if (judge !== undefined) {
    const { ref, problem } = lookUp(providers, judge)
    return problem
      ? yield* fieldError(documents, ["control", "judge"], problem)
      : { judge: ref, holds, phrases, ...rest }
  }
  const small = lookUp(providers, small_model ?? "").ref
  return { judge: small ?? (model && smallModelBeside(providers, model)), holds, phrases, ...rest }
})

/** It is no error, since a config shared with OpenCode may name a provider that keelson cannot reach. */
export const smallModelWarnings = (
  documents: ReadonlyArray<Document>,
  { small_model }: Settings,
  providers: Providers,
): ReadonlyArray<string> => {
  const problem = small_model && lookUp(providers, small_model).problem
  return problem ? [fieldError(documents, ["small_model"], `has no effect: ${problem}`).message] : []
}
