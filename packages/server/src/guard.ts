/** Who may talk to the server. It is pure, so that any transport can use it. */
import { createHash, timingSafeEqual } from "node:crypto"
import { isIP } from "node:net"
import * as Redacted from "effect/Redacted"
import { Forbidden, Unauthorized } from "keelson/protocol/api"

export interface AccessOptions {
  /** The address that the server listens on. Defaults to `127.0.0.1`. */
  readonly hostname?: string | undefined
  /** Asked of every request. An empty one counts as none. */
  readonly password?: string | Redacted.Redacted | undefined
  /** Other web pages that may call the server, such as `http://localhost:5173`. */
  readonly allowedOrigins?: ReadonlyArray<string> | undefined
  /** Other names that the server is reached by, such as a proxy's. Ports are ignored. */
  readonly allowedHosts?: ReadonlyArray<string> | undefined
}

export interface Caller {
  /** The path and query, or the whole URL. */
  readonly url: string
  /** With lower-case names. */
  readonly headers: Readonly<Record<string, string | undefined>>
}

const users = ["opencode", "keelson"]

export const isLoopback = (hostname: string): boolean => /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(hostname)

/** A `Host` without its port or an IPv6 address's brackets. A malformed one is left whole, and so matches nothing. */
const nameOf = (host: string): string => {
  const match = /^(?:\[([\da-f:.]+)\]|([^:]+))(?::\d+)?$/i.exec(host)
  return (match?.[1] ?? match?.[2] ?? host).toLowerCase()
}

const hostRule = ({ hostname = "127.0.0.1", allowedHosts = [] }: AccessOptions) => {
  const names = new Set([hostname, ...allowedHosts].map(nameOf))
  // DNS rebinding needs a name, so a server that is open to the network may be called by any of its addresses.
  const exposed = !isLoopback(hostname)
  return (host: string): boolean => {
    const name = nameOf(host)
    return names.has(name) || isLoopback(name) || (exposed && isIP(name) !== 0)
  }
}

const originRule = ({ allowedOrigins = [] }: AccessOptions) => {
  const origins = new Set(allowedOrigins.map((origin) => origin.toLowerCase().replace(/\/$/, "")))
  return (origin: string, host: string): boolean =>
    origins.has(origin) || origin === `http://${host}` || origin === `https://${host}`
}

const foreignOrigin = (origin: string) =>
  new Forbidden({ message: `Origin ${JSON.stringify(origin)} is not among this server's allowed origins` })

/** For a host that signs people in with cookies, which a browser also sends on behalf of a foreign page. */
export const makeOriginGuard = (options: AccessOptions): ((caller: Caller) => Forbidden | undefined) => {
  const knownOrigin = originRule(options)
  return ({ url, headers: { origin, host = new URL(url).host, "sec-fetch-site": site } }) =>
    // The browser's own word holds behind a proxy that rewrites `Host`, and no page can forge it.
    origin === undefined || site === "same-origin" || knownOrigin(origin.toLowerCase(), host.toLowerCase())
      ? undefined
      : foreignOrigin(origin)
}

const digest = (credentials: string | Buffer): Buffer => createHash("sha256").update(credentials).digest()

const tokenOf = ({ url, headers }: Caller): string | undefined =>
  /^basic +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ??
  // Base64 holds `+`, which reads as a space if the client did not escape it.
  new URLSearchParams(url.slice(url.indexOf("?") + 1)).get("auth_token")?.replaceAll(" ", "+")

export const passwordOf = ({ password = "" }: AccessOptions): string =>
  Redacted.isRedacted(password) ? Redacted.value(password) : password

const passwordRule = (options: AccessOptions) => {
  const password = passwordOf(options)
  if (!password) return () => true
  // Digests have one length, so the comparison's time tells nothing of the password.
  const accepted = users.map((user) => digest(`${user}:${password}`))
  return (caller: Caller): boolean => {
    const offered = digest(Buffer.from(tokenOf(caller) ?? "", "base64"))
    return accepted.some((expected) => timingSafeEqual(expected, offered))
  }
}

/** Gives a function that says why a caller is refused, or `undefined` if it is welcome. */
export const makeGuard = (options: AccessOptions): ((caller: Caller) => Forbidden | Unauthorized | undefined) => {
  const knownHost = hostRule(options)
  const knownOrigin = originRule(options)
  const knowsPassword = passwordRule(options)
  return (caller) => {
    const { host = "", origin } = caller.headers
    if (!knownHost(host)) {
      return new Forbidden({ message: `Host ${JSON.stringify(host)} is not among this server's allowed hosts` })
    }
    if (origin !== undefined && !knownOrigin(origin.toLowerCase(), host.toLowerCase())) {
      return foreignOrigin(origin)
    }
    if (knowsPassword(caller)) return undefined
    return new Unauthorized({ message: 'The password is missing or wrong. Send it by Basic auth, as user "keelson"' })
  }
}
