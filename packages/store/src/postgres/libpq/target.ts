/** Turns a URL, the environment and libpq's files into the driver's settings. */
import { existsSync } from "node:fs"
import { homedir, userInfo } from "node:os"
import { join } from "node:path"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { describeCause } from "../../database-error.js"
import { withoutPassword } from "../../postgres-url.js"
import { BadParameter, readParameters } from "./parameters.js"
import { passwordFromFile } from "./password-file.js"
import { waysToConnect } from "./tls.js"
import { Transport } from "./transport.js"

const usualSocketFolder = process.platform === "linux" ? "/var/run/postgresql" : "/tmp"

const timeoutOf = (text: string) => {
  if (!/^\s*[+-]?\d+\s*$/.test(text)) throw new BadParameter({ message: "connect_timeout must be whole seconds" })
  return Number(text) > 0 ? Duration.seconds(Number(text)) : Duration.infinity
}

const readTarget = (url: string, fallbackName: string) => {
  const { parameters, written, warnings } = readParameters(url, process.env)
  const warn = (text: string) => void warnings.push(text)
  const home = process.env.HOME || homedir()
  const port = Number(parameters.port || 5432)
  if (!Number.isInteger(port) || port < 1 || port > 65535)
    throw new BadParameter({ message: "its address is not a valid URL: the port must be from 1 to 65535" })
  const socketIn = (folder: string) => join(folder, `.s.PGSQL.${port}`)
  const host =
    parameters.host ||
    parameters.hostaddr ||
    (existsSync(socketIn(usualSocketFolder)) ? usualSocketFolder : "localhost")
  const username = parameters.user || process.env.USER || userInfo().username
  const database = parameters.dbname || username
  const entry = [host === usualSocketFolder ? "localhost" : host, String(port), database, username]
  const password = parameters.password || passwordFromFile(parameters.passfile || join(home, ".pgpass"), entry, warn)
  const tcp = { host: parameters.hostaddr || host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 5000 }
  const route = {
    address: host.startsWith("/") ? { path: socketIn(host) } : tcp,
    ways: waysToConnect(parameters, written, { host, home }, warn),
  }
  const config = {
    host,
    port,
    username,
    database,
    password: password ? Redacted.make(password) : undefined,
    applicationName: parameters.application_name || parameters.fallback_application_name || fallbackName,
    startupOptions: parameters.options || undefined,
    ...(parameters.connect_timeout && { connectTimeout: timeoutOf(parameters.connect_timeout) }),
  }
  /** `settings` are keelson's own constants, and go into SQL as they are. */
  const configWith = (settings: Readonly<Record<string, string>>) => {
    const setup = Object.entries(settings).map(([name, value]) => `SET ${name} = '${value}';`)
    return { ...config, stream: () => new Transport(route, setup.join("")) }
  }
  return { configWith, warnings }
}

/** Gives the driver's settings for a session that starts with the given PostgreSQL settings. */
export const resolveTarget = Effect.fnUntraced(function* (url: string, fallbackName = "keelson") {
  const { configWith, warnings } = yield* Effect.try({
    try: () => readTarget(url, fallbackName),
    catch: (error) => (error instanceof BadParameter ? error : new BadParameter({ message: describeCause(error) })),
  })
  for (const warning of warnings) yield* Effect.logWarning(`${withoutPassword(url)}: ${warning}`)
  return configWith
})
