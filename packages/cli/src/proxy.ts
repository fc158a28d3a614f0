/** Keeps this machine's own addresses away from a proxy, for every request of the command and of what it starts. */
import * as Effect from "effect/Effect"
import type { Env } from "keelson/host"
import { CommandFailed } from "./exit.js"
import { printError } from "./terminal/output.js"

/** `127.0.0.1` is there for programs that do not read ranges. */
const loopback = "localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0"

const isProxied = (env: Env) => Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])

/** The variables to set. Programs differ in which spelling they read first, so both get the whole list. */
export const loopbackExemption = (env: Env): Record<string, string> => {
  const exempt = env.no_proxy || env.NO_PROXY
  if (!isProxied(env) || exempt === "*") return {}
  const list = exempt ? `${exempt},${loopback}` : loopback
  return { no_proxy: list, NO_PROXY: list }
}

/** Bun's `fetch` follows the proxy variables by itself. Node's has to be told to. */
export const followProxyOnNode = Effect.fnUntraced(function* (env: Env) {
  if (process.versions.bun !== undefined || !isProxied(env)) return
  const http = process.getBuiltinModule("node:http")
  if (typeof http.setGlobalProxyFromEnv === "function") {
    yield* Effect.try({
      try: () => http.setGlobalProxyFromEnv(),
      // The cause is left out, since it quotes the URL and so its password.
      catch: () => new CommandFailed({ message: "HTTP_PROXY or HTTPS_PROXY is not a URL such as http://proxy:3128" }),
    })
  } else if (env.NODE_USE_ENV_PROXY !== "1") {
    yield* printError("keelson: this Node ignores the proxy variables. Set NODE_USE_ENV_PROXY=1, or upgrade Node")
  }
})
