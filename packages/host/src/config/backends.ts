/** Checks the `backend` of each enabled agent that has one. */
import * as Effect from "effect/Effect"
import { type Document, fieldError } from "./document.js"
import { checkHeaders } from "./providers.js"
import type { BackendConfig } from "./schema.js"
import type { Settings } from "./settings.js"

/** `model` is the agent's, in the outside agent's own terms. */
export type ConfiguredBackend = BackendConfig & { readonly model?: string | undefined }

type Field = keyof BackendConfig

const isSocketUrl = (text: string): boolean => /^wss?:$/.test(URL.parse(text)?.protocol ?? "")

/** A field that a kind would ignore is refused, since an ignored `sandbox` would seem to protect. */
const kindOf = ({ type, endpoint }: BackendConfig): readonly [name: string, fields: ReadonlyArray<Field>] => {
  if (type === "codex") return ["Codex", ["command", "args", "sandbox", "environment"]]
  return endpoint === undefined
    ? ["an ACP command", ["command", "args", "mode", "timeout", "environment"]]
    : ["an ACP endpoint", ["endpoint", "headers", "mode", "timeout"]]
}

const faultOf = (backend: BackendConfig): readonly [field: string, problem: string] | undefined => {
  const { type, command, endpoint } = backend
  if (type === undefined) return ["type", 'expected "acp" or "codex"']
  const [kind, fields] = kindOf(backend)
  const stray = Object.keys(backend).find((key) => key !== "type" && !fields.some((field) => field === key))
  if (stray) return [stray, `does not apply to ${kind}`]
  if (endpoint !== undefined) return isSocketUrl(endpoint) ? undefined : ["endpoint", "expected a ws:// or wss:// URL"]
  const hasProgram = command === undefined ? type === "codex" : Boolean(command[0])
  return hasProgram ? undefined : ["command", "expected a list of a program and its arguments"]
}

export const resolveBackends = Effect.fnUntraced(function* (documents: ReadonlyArray<Document>, settings: Settings) {
  const backends = new Map<string, ConfiguredBackend>()
  for (const [name, { backend, model, disable }] of Object.entries(settings.agent ?? {})) {
    if (!backend || disable) continue
    const path = ["agent", name, "backend"]
    const fault = faultOf(backend)
    if (fault) return yield* fieldError(documents, [...path, fault[0]], fault[1])
    yield* checkHeaders(documents, [...path, "headers"], backend.headers)
    backends.set(name, { ...backend, model: model?.trim() || undefined })
  }
  return backends
})
