/** Which addresses a fetch may reach. */
import ipaddr from "ipaddr.js"

const globalUnicast = ipaddr.parseCIDR("2000::/3")

/** An IPv6 address that stands for an IPv4 one, mapped or behind NAT64, is judged as that. */
const unwrapped = (address: string): ipaddr.IPv4 | ipaddr.IPv6 => {
  const parsed = ipaddr.process(address)
  const isTranslated = parsed.kind() === "ipv6" && parsed.match(ipaddr.parseCIDR("64:ff9b::/96"))
  return isTranslated ? ipaddr.fromByteArray(parsed.toByteArray().slice(-4)) : parsed
}

export const isPublic = (address: string): boolean => {
  const parsed = unwrapped(address)
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(globalUnicast))
}

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")

const portOf = (url: URL): number => Number(url.port || (url.protocol === "https:" ? 443 : 80))

export type Allowance = (url: URL, address: string) => boolean

/** Reads a host, a host with a port, or a range such as `10.0.0.0/8`. Gives undefined for anything else. */
const allowanceOf = (entry: string): Allowance | undefined => {
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry)
    return (_, address) => unwrapped(address).kind() === range[0].kind() && unwrapped(address).match(range)
  }
  const written = ipaddr.IPv6.isValid(entry) ? `[${entry}]` : entry
  if (!/^([\w.-]+|\[[\da-f:.]+\])(:\d+)?$/i.test(written) || !URL.canParse(`http://${written}`)) return undefined
  const named = new URL(`http://${written}`)
  const anyPort = !/:\d+$/.test(written)
  return (url) => url.hostname === named.hostname && (anyPort || portOf(url) === portOf(named))
}

export const isPrivateHostEntry = (entry: string): boolean => allowanceOf(entry) !== undefined

export const reachable = (allowPrivate: ReadonlyArray<string>): Allowance => {
  const allowances = allowPrivate.map((entry) => {
    const allowance = allowanceOf(entry)
    if (allowance) return allowance
    throw new TypeError(
      `allowPrivate: expected a host, a host with a port, or a range such as 10.0.0.0/8, not "${entry}".`,
    )
  })
  return (url, address) => isPublic(address) || allowances.some((allows) => allows(url, address))
}
