/** Where a model's requests go, checked once so that a bad setting is named instead of retried. */
import * as Result from "effect/Result"
import type { Failure } from "keelson/protocol"
import { directIfLocal } from "#internal/protocol"
import { patientFetch } from "#internal/runtime"
import { type ModelOptions, reveal } from "../options.js"

export interface Endpoint {
  readonly url: string
  readonly init: RequestInit
  /** In milliseconds, or `Infinity`. */
  readonly timeout: number
  readonly chunkTimeout: number
}

/** What a protocol adds to the options. */
export interface Route {
  readonly defaultBaseURL: string
  readonly path: string
  headers(apiKey: string | undefined): Readonly<Record<string, string>>
}

const defaultTimeout = 300_000
const headerName = /^[\w!#$%&'*+.^`|~-]+$/
const headerValue = /^[\t\x20-\x7e]*$/

const millis = (setting: number | false = defaultTimeout): number => (setting === false ? Infinity : setting)

/** The message never quotes a value, which may be a key. */
const badSetting = (message: string): Result.Result<never, Failure> =>
  Result.fail({ _tag: "InvalidRequest", stage: "request", message, advice: "Correct the provider's settings." })

export const makeEndpoint = (options: ModelOptions, route: Route): Result.Result<Endpoint, Failure> => {
  const base = options.baseURL ?? route.defaultBaseURL
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) return badSetting("baseURL is not an http(s) URL.")
  const url = new URL(base)
  if (url.username || url.password) return badSetting("baseURL holds credentials. Use apiKey or headers instead.")
  const root = url.pathname.replace(/\/+$/, "")
  url.pathname = root.endsWith(route.path) ? root : root + route.path

  const apiKey = reveal(options.apiKey ?? "").trim() || undefined
  if (apiKey && !headerValue.test(apiKey)) return badSetting("apiKey holds a character that a header cannot.")
  const headers: Record<string, string> = { "content-type": "application/json", ...route.headers(apiKey) }
  for (const [name, given] of Object.entries(options.headers ?? {})) {
    const value = reveal(given)
    if (!headerName.test(name)) return badSetting("A name in headers holds a character that a header cannot.")
    if (!headerValue.test(value)) return badSetting(`The header ${name} holds a character that a header cannot.`)
    headers[name.toLowerCase()] = value
  }

  const timeouts = { timeout: millis(options.timeout), chunkTimeout: millis(options.chunkTimeout) }
  for (const [name, value] of Object.entries(timeouts)) {
    if (!(value > 0)) return badSetting(`${name} must be a positive number of milliseconds, or false.`)
  }
  // A followed redirect could take the key to another host.
  const init = { method: "POST", headers, redirect: "manual", ...patientFetch, ...directIfLocal(url.href) } as const
  return Result.succeed({ url: url.href, init, ...timeouts })
}
