/** Keeps this machine's own addresses away from a proxy, for every request of the command and of what it starts. */
import type { Env } from "keelson/host"

/** `127.0.0.1` is there for programs that do not read ranges. */
const loopback = "localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0"

/** The variables to set. Programs differ in which spelling they read first, so both get the whole list. */
export const loopbackExemption = (env: Env): Record<string, string> => {
  const proxied = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])
  const exempt = env.no_proxy || env.NO_PROXY
  if (!proxied || exempt === "*") return {}
  const list = exempt ? `${exempt},${loopback}` : loopback
  return { no_proxy: list, NO_PROXY: list }
}
