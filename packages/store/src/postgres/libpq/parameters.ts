/** Reads a URL and the `PG*` variables into libpq's parameters, by libpq's rules. */
import * as Data from "effect/Data"

export class BadParameter extends Data.TaggedError("BadParameter")<{ readonly message: string }> {}

export type Parameters = Readonly<Record<string, string | undefined>>

interface Rule {
  readonly variable?: string
  /** The values that keelson can honour, if not all. Any other is refused, unless it is `harmless` to go without. */
  readonly only?: ReadonlyArray<string>
  readonly harmless?: true
}

const tlsVersions = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]

const rules = new Map<string, Rule>(
  Object.entries({
    host: { variable: "PGHOST" },
    hostaddr: { variable: "PGHOSTADDR" },
    port: { variable: "PGPORT" },
    dbname: { variable: "PGDATABASE" },
    user: { variable: "PGUSER" },
    password: { variable: "PGPASSWORD" },
    passfile: { variable: "PGPASSFILE" },
    options: { variable: "PGOPTIONS" },
    application_name: { variable: "PGAPPNAME" },
    fallback_application_name: {},
    connect_timeout: { variable: "PGCONNECT_TIMEOUT" },
    sslmode: { variable: "PGSSLMODE", only: ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] },
    sslrootcert: { variable: "PGSSLROOTCERT" },
    sslcert: { variable: "PGSSLCERT" },
    sslkey: { variable: "PGSSLKEY" },
    sslpassword: {},
    sslcrl: { variable: "PGSSLCRL" },
    sslsni: { variable: "PGSSLSNI", only: ["0", "1"] },
    sslcertmode: { variable: "PGSSLCERTMODE", only: ["allow", "disable"] },
    ssl_min_protocol_version: { variable: "PGSSLMINPROTOCOLVERSION", only: tlsVersions },
    ssl_max_protocol_version: { variable: "PGSSLMAXPROTOCOLVERSION", only: tlsVersions },
    channel_binding: { variable: "PGCHANNELBINDING", only: ["disable", "prefer", "require"] },
    gssencmode: { variable: "PGGSSENCMODE", only: ["disable", "prefer"] },
    service: { variable: "PGSERVICE", only: [] },
    sslcrldir: { variable: "PGSSLCRLDIR", only: [] },
    require_auth: { variable: "PGREQUIREAUTH", only: [] },
    requirepeer: { variable: "PGREQUIREPEER", only: [] },
    requiressl: { variable: "PGREQUIRESSL", only: ["0", "1"] },
    ssl: { only: ["true"], harmless: true },
    keepalives: { only: ["1"], harmless: true },
    client_encoding: { variable: "PGCLIENTENCODING", only: ["UTF8", "utf8", "UTF-8", "utf-8"], harmless: true },
    sslnegotiation: { variable: "PGSSLNEGOTIATION", only: ["postgres"], harmless: true },
    target_session_attrs: { variable: "PGTARGETSESSIONATTRS", only: ["any"], harmless: true },
  } satisfies Record<string, Rule>),
)
const unknown: Rule = { only: [], harmless: true }

/** Not `URL`, which refuses `postgres://user@/db`, ends at `#` and reads `+` as a space. */
const shape =
  /^postgres(?:ql)?:\/\/(?:(?<user>[^:/?]*)(?::(?<password>[^/]*))?@)?(?<hosts>[^/?]*)(?:\/(?<dbname>[^?]*))?(?:\?(?<query>.*))?$/is
const hostAndPort = /^(?:\[(?<address>[^\]]+)\]|(?<name>[^:[\]]*))(?::(?<port>\d*))?$/

/** It quotes nothing, since any part of a mistyped URL may be a piece of the password. */
const malformed = (why: string) => new BadParameter({ message: `its address is not a valid URL: ${why}` })
const severalHosts = () => new BadParameter({ message: "it names several hosts, and keelson takes only one" })

const decode = (text: string) => {
  try {
    return decodeURIComponent(text)
  } catch {
    throw malformed("its percent-encoding is broken. Write % as %25")
  }
}

const fromUrl = (url: string): Parameters => {
  const { user, password, hosts, dbname, query = "" } = shape.exec(url.trim())?.groups ?? {}
  if (hosts === undefined) throw malformed("it must start with postgres://")
  if (hosts.includes(",")) throw severalHosts()
  const place = hostAndPort.exec(hosts)?.groups
  if (!place) throw malformed("its host or port is malformed. Percent-encode a password's punctuation")
  const parts = Object.entries({ user, password, dbname, host: place.address ?? place.name, port: place.port })
  const pairs = query.split("&").flatMap((pair) => (pair ? [pair.split(/=(.*)/s, 2)] : []))
  const given = [...parts.filter(([, value]) => value), ...pairs]
  return Object.fromEntries(given.map(([name = "", value = ""]) => [decode(name), decode(value)]))
}

/** Throws `BadParameter`. `written` is what the URL itself says. */
export const readParameters = (url: string, env: Parameters) => {
  const written = fromUrl(url)
  const inherited = [...rules].map(([name, { variable }]) => [name, variable && env[variable]])
  const parameters: Parameters = { ...Object.fromEntries(inherited), ...written }
  const warnings: Array<string> = []
  for (const [name, value] of Object.entries(parameters)) {
    const { only, harmless, variable } = rules.get(name) ?? unknown
    if (!value || !only || only.includes(value)) continue
    const source = name in written ? `the parameter ${JSON.stringify(name)}` : variable
    const problem = only.length > 0 ? `takes ${source} only as ${only.join(", ")}` : `does not support ${source}`
    if (!harmless) throw new BadParameter({ message: `keelson ${problem}` })
    warnings.push(`keelson ${problem}, and goes on without it.`)
  }
  if ([parameters.host, parameters.hostaddr].some((host) => host?.includes(","))) throw severalHosts()
  return { parameters, written, warnings }
}
