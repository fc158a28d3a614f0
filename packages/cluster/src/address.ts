/** Where a node listens for other nodes, and what makes a node's settings unusable. */
import { BlockList, isIP } from "node:net"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { ClusterError } from "./cluster-error.js"

export interface ListenAddress {
  /** Other nodes connect to this, so it must be a name or address by which they reach this machine. */
  readonly host: string
  readonly port: number
}

export interface NodeSettings {
  /** A `postgres://` URL, the same for every node. */
  readonly database: string | Redacted.Redacted
  readonly listen: ListenAddress
  /** Signs the prompts that nodes pass to each other. The same for every node, and required off loopback. */
  readonly secret?: string | Redacted.Redacted | undefined
}

export interface PlainSettings extends NodeSettings {
  readonly database: string
  readonly secret: string
}

const reveal = (value: string | Redacted.Redacted): string =>
  Redacted.isRedacted(value) ? Redacted.value(value) : value

const shortestSecret = 16

export const formatAddress = ({ host, port }: ListenAddress): string =>
  isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`

/** Reads `HOST:PORT`, with an IPv6 host in brackets. */
export const parseListenAddress = (text: string): Effect.Effect<ListenAddress, ClusterError> => {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(text) ?? []
  const host = bracketed ?? plain
  if (host !== undefined) return Effect.succeed({ host, port: Number(port) })
  const message = `The cluster address must be HOST:PORT, such as 10.0.0.5:4097, but is ${JSON.stringify(text)}.`
  return Effect.fail(new ClusterError({ message }))
}

const isWithin = (host: string, v4: readonly [network: string, prefix: number], v6: string): boolean => {
  const range = new BlockList()
  range.addSubnet(...v4)
  range.addAddress(v6, "ipv6")
  return isIP(host) !== 0 && range.check(host, isIP(host) === 6 ? "ipv6" : "ipv4")
}

const isLoopback = (host: string) => host.toLowerCase() === "localhost" || isWithin(host, ["127.0.0.0", 8], "::1")
const isWildcard = (host: string) => /^[0.]*$/.test(host) || isWithin(host, ["0.0.0.0", 32], "::")

const refusals: ReadonlyArray<{ readonly when: (settings: PlainSettings) => boolean; readonly message: string }> = [
  {
    when: ({ database }) => !/^postgres(ql)?:\/\//i.test(database),
    message: "A cluster needs a PostgreSQL database. Give a postgres:// URL with --database or KEELSON_DATABASE.",
  },
  {
    when: ({ listen: { port } }) => !Number.isInteger(port) || port < 1 || port > 65535,
    message: "The cluster address needs a port from 1 to 65535.",
  },
  {
    when: ({ listen }) => isWildcard(listen.host),
    message: "The cluster address cannot be a wildcard, since other nodes connect to it. Give this machine's address.",
  },
  {
    when: ({ listen, secret }) => !isLoopback(listen.host) && secret.length < shortestSecret,
    message:
      "The cluster port accepts prompts, so off loopback it needs a secret. " +
      `Set KEELSON_CLUSTER_SECRET to the same ${shortestSecret} or more characters on every node.`,
  },
]

export const checkSettings = ({
  database,
  listen,
  secret = "",
}: NodeSettings): Effect.Effect<PlainSettings, ClusterError> => {
  const settings = { database: reveal(database), listen, secret: reveal(secret) }
  const refusal = refusals.find(({ when }) => when(settings))
  return refusal ? Effect.fail(new ClusterError({ message: refusal.message })) : Effect.succeed(settings)
}
