/** Builds the `SessionControl` service from the `control` settings. */
import * as Layer from "effect/Layer"
import { type Judge, SessionControl } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import type { Config } from "../config/config.js"
import { vendorAtHome } from "../config/control.js"
import { makeModel } from "./models.js"

/** These vendors' small models reason unless told otherwise, and each takes this effort. A verdict has five seconds. */
const briefEffort: Readonly<Record<string, string>> = { openai: "none", google: "low", groq: "low", cerebras: "low" }

/** The judge gets a model of its own, so that a session on the same one reasons as usual. Configured options stand. */
const judgeOf = (providers: Config["provider"], ref: ModelRef): Judge => {
  const provider = providers[ref.providerID]
  const vendor = vendorAtHome(providers, ref.providerID)
  const reasoningEffort = vendor?.smallModel === ref.modelID ? briefEffort[vendor.id] : undefined
  const written = provider?.models[ref.modelID]
  if (!provider || !reasoningEffort || written?.options || written?.id) return ref
  return makeModel({ ...provider, models: { [ref.modelID]: { ...written, options: { reasoningEffort } } } }, ref)
}

export const controlLayer = ({ control, provider }: Config): Layer.Layer<SessionControl> =>
  SessionControl.layerWith({ ...control, judge: control.judge && judgeOf(provider, control.judge) })
