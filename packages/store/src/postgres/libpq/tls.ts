/** What `sslmode` and its companions ask for. */
import { existsSync, readFileSync } from "node:fs"
import { isIP } from "node:net"
import { join } from "node:path"
import type { ConnectionOptions, SecureVersion } from "node:tls"
import { BadParameter, type Parameters } from "./parameters.js"

/** The ways to connect, in the order in which they are tried. */
export type Ways = ReadonlyArray<ConnectionOptions | "plain">

const modeOf = ({ sslmode, ssl, requiressl, sslrootcert }: Parameters) =>
  sslmode || (sslrootcert === "system" ? "verify-full" : ssl === "true" || requiressl === "1" ? "require" : "prefer")

export const waysToConnect = (
  parameters: Parameters,
  written: Parameters,
  { host, home }: { readonly host: string; readonly home: string },
  warn: (text: string) => void,
): Ways => {
  const mode = modeOf({ ...parameters, ...(written.ssl === "true" && { sslmode: written.sslmode }) })
  const system = parameters.sslrootcert === "system"
  if (system && mode !== "verify-full")
    throw new BadParameter({ message: `sslrootcert=system needs sslmode=verify-full, not ${mode}` })
  const bound = parameters.channel_binding === "require"
  if (mode === "disable" || host.startsWith("/")) {
    if (bound) throw new BadParameter({ message: "channel_binding=require needs TLS" })
    return ["plain"]
  }

  const read = (name: string, usual: string) => {
    const path = parameters[name] || join(home, ".postgresql", usual)
    if (existsSync(path)) return readFileSync(path, "utf8")
    if (!parameters[name]) return undefined
    const message = `The file ${path}, which ${name} names, does not exist.`
    if (name === "sslrootcert" && mode.startsWith("verify")) throw new BadParameter({ message })
    warn(message)
    return undefined
  }
  const ca = system ? undefined : read("sslrootcert", "root.crt")
  const crl = ca === undefined ? undefined : read("sslcrl", "root.crl")
  const cert = parameters.sslcertmode === "disable" ? undefined : read("sslcert", "postgresql.crt")
  const key = cert && read("sslkey", "postgresql.key")
  if (cert && !key) throw new BadParameter({ message: "there is a client certificate, but no sslkey" })
  if (ca === "") throw new BadParameter({ message: "the file of sslrootcert is empty" })

  // Anyone can get a public authority's signature, so without a root of one's own it proves nothing but the name.
  const checksName = bound || mode === "verify-full" || (mode === "verify-ca" && ca === undefined)
  if (bound) warn("keelson cannot do channel_binding=require, and verifies as sslmode=verify-full does instead.")
  if (written.sslmode && !checksName)
    warn(
      `With sslmode=${mode}, the ${ca ? "name in the server's certificate" : "server's certificate"} is not verified, ` +
        "as in psql. Earlier versions of keelson verified it: to keep that, use sslmode=verify-full.",
    )
  const tls: ConnectionOptions = {
    host,
    rejectUnauthorized: checksName || ca !== undefined,
    minVersion: (parameters.ssl_min_protocol_version || "TLSv1.2") as SecureVersion,
    ...(parameters.ssl_max_protocol_version && { maxVersion: parameters.ssl_max_protocol_version as SecureVersion }),
    ...(!checksName && { checkServerIdentity: () => undefined }),
    ...(isIP(host) === 0 && parameters.sslsni !== "0" && { servername: host }),
    ...(ca && { ca }),
    ...(crl && { crl }),
    ...(cert && { cert, key, passphrase: parameters.sslpassword }),
  }
  if (bound) return [tls]
  return mode === "allow" ? ["plain", tls] : mode === "prefer" ? [tls, "plain"] : [tls]
}
