/** Turns what the network threw or sent into the raw facts of a `ProviderFault`. */
import { ProviderFault } from "keelson/engine"
import { fieldsOf, parseJson, stringOf } from "../json.js"

export type Facts = Omit<ConstructorParameters<typeof ProviderFault>[0], "stage" | "status" | "headers">

/** The most of an error's body that is read, in characters. */
export const errorBodyLimit = 64 * 1024

const certificateCode = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER|INVALID_CA|HOSTNAME_MISMATCH/
const resetCode = /^(ECONNRESET|EPIPE|ECONNABORTED|UND_ERR_SOCKET|ConnectionClosed)$/
// Node's `fetch` has five-minute timeouts of its own, which a caller may have left on.
const silenceCode = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/

/** Node wraps the system's error in "fetch failed"; Bun throws it bare. */
const rootCause = (error: unknown, depth = 0): { readonly code: string; readonly detail: string } => {
  const { code, message, cause } = fieldsOf(error)
  if (stringOf(code) === "" && cause !== undefined && depth < 8) return rootCause(cause, depth + 1)
  return { code: stringOf(code), detail: stringOf(message) || String(error) }
}

export const connectionFacts = (error: unknown, otherwise: "unreachable" | "reset"): Facts => {
  const { code, detail } = rootCause(error)
  const facts = { code: code || undefined, detail }
  if (certificateCode.test(code)) return { transport: "certificate", ...facts }
  if (silenceCode.test(code)) return { transport: "silence", ...facts }
  return { transport: resetCode.test(code) ? "reset" : otherwise, ...facts }
}

export const bodyOf = (text: string): unknown => parseJson(text) ?? (text.slice(0, errorBodyLimit) || undefined)

export const responseFault = (response: Response, facts: Facts): ProviderFault =>
  new ProviderFault({
    stage: response.ok ? "stream" : "response",
    status: response.status,
    headers: Object.fromEntries(response.headers),
    ...facts,
  })
