/** Reads how long a provider says to wait, and when it says a limit lifts, from headers, fields and sentences. */

export interface Timing {
  /** The longest wait that was stated, in milliseconds. */
  readonly waitMs: number | undefined
  /** Whether the body stated it. A gateway may put the same short header on every refusal. */
  readonly waitInBody: boolean
  readonly resetAt: number | undefined
}

type Values = ReadonlyMap<string, string>

const second = 1_000
const minute = 60 * second
const hour = 60 * minute
const day = 24 * hour

const units: ReadonlyArray<readonly [pattern: string, ms: number]> = [
  ["ms|milliseconds?|毫秒", 1],
  ["s|secs?|seconds?|秒钟?", second],
  ["m|mins?|minutes?|分钟?", minute],
  ["h|hrs?|hours?|个?小时", hour],
  ["d|days?|天", day],
  ["weeks?|周", 7 * day],
]
const amount = String.raw`(\d{1,12}(?:\.\d{1,12})?) ?(?:${units.map(([unit]) => `(${unit})`).join("|")})(?![a-z])`
const span = String.raw`(?<span>(?:${amount}(?:\(s\))?,? ?(?:and )?){1,5})`
const amounts = new RegExp(amount, "gi")
const spokenWaits = [
  String.raw`(?:again|retry(?:ing)?|re-?try|resets?|refresh(?:es)?|renews?|available|back|resumes?)[a-z ]{0,20}?[ -](?:in|after):? (?:about |approximately |~)?${span}`,
  String.raw`\b(?:wait|cooldown|cool down|retry[_ ]?(?:delay|after))(?: for| of| at least)?[:=]? ?${span}`,
  String.raw`${span}[之以]?后[^，。,]{0,6}(?:试|重置|恢复|刷新)`,
  String.raw`等待 ?${span}`,
].map((source) => new RegExp(source, "i"))
const spokenTime =
  /(?:reset|retry|again|regain access|until|renew|refresh|将[在于])[^\d.]{0,24}(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?/i

const isNumber = (text: string): boolean => /^\d+(?:\.\d+)?$/.test(text)

/** Reads "20", in the given unit, and "1h2m3.5s". */
const duration = (text: string | undefined, unit = second): number | undefined => {
  if (text === undefined) return undefined
  if (isNumber(text)) return Number(text) * unit
  const parts = Array.from(text.matchAll(amounts), ([, count, ...which]) => {
    return Number(count) * (units[which.findIndex(Boolean)]?.[1] ?? 0)
  })
  return parts.length === 0 ? undefined : parts.reduce((sum, part) => sum + part)
}

/** Reads a date, epoch seconds or milliseconds, or a duration from now. */
const instant = (text: string | undefined, now: number): number | undefined => {
  if (text === undefined) return undefined
  if (/\d\d:\d\d/.test(text)) return Date.parse(text)
  if (isNumber(text) && Number(text) > 1e9) return Number(text) * (Number(text) > 1e12 ? 1 : second)
  const wait = duration(text)
  return wait === undefined ? undefined : now + wait
}

/** Drops what is negative, not a number, or too far off to be meant. */
const longest = (waits: ReadonlyArray<number | undefined>): number | undefined => {
  const sound = waits.filter((wait) => wait !== undefined).filter((wait) => wait >= 0 && wait < 400 * day)
  return sound.length === 0 ? undefined : Math.ceil(Number(Math.max(...sound).toFixed(3)))
}

const until = (time: number | undefined, now: number): number | undefined =>
  time !== undefined && time > now ? time - now : undefined

const retryAfter = (values: Values, now: number): number | undefined => {
  const exact = duration(values.get("retryafterms") ?? values.get("xmsretryafterms"), 1)
  const plain = values.get("retryafter") ?? values.get("xratelimituserretryafter")
  if (exact !== undefined || plain === undefined || plain.startsWith("-")) return exact
  return plain === "0" ? 0 : until(instant(plain, now), now)
}

const waitsNamed = (values: Values, now: number, wanted: (name: string) => boolean): ReadonlyArray<number> =>
  [...values].flatMap(([name, value]) => (wanted(name) ? (until(instant(value, now), now) ?? []) : []))

const windowReset = /^(x|anthropic)?(ratelimit|codex)(?!.*overage).*reset/
const resetField = /^(quota|limit|next)?resets?(at|time|timestamp|date|in|inseconds|seconds|afterseconds|delay)$/
const delayField = /^(retry(delay|in|afterseconds|aftersec|afters)|estimatedtime)$/

/** Whether the window that a reset header is about is spent, if a header beside it tells. */
const isSpent = (reset: string, values: Values): boolean | undefined => {
  const remaining = values.get(reset.replace("reset", "remaining"))
  const status = values.get(reset.replace(/reset.*/, "status"))
  const used = values.get(reset.replace(/reset.*/, "usedpercent"))
  if ((remaining ?? status ?? used) === undefined) return undefined
  return Number(remaining) <= 0 || status === "rejected" || Number(used) >= 100
}

/** Reset headers come for every window. The spent ones count; where none is marked, the nearest is the safe guess. */
const windowWait = (values: Values, now: number): number | undefined => {
  const waits = (spent: boolean | undefined) =>
    waitsNamed(values, now, (name) => windowReset.test(name) && isSpent(name, values) === spent)
  return longest(waits(true)) ?? longest([Math.min(...waits(undefined))])
}

/** A time with no zone is read only where the zone is known: providers that write in Chinese, or Zhipu, use China's. */
const timeIn = (text: string): number | undefined => {
  const [, date, time, zone] = spokenTime.exec(text) ?? []
  const offset =
    zone?.replace(/UTC|GMT/i, "Z") ?? (/\p{Script=Han}|limit will reset at/u.test(text) ? "+08:00" : undefined)
  return date === undefined || offset === undefined ? undefined : Date.parse(`${date}T${time}${offset}`)
}

/** Ten years is as good as never, and a time much further off is no date at all. */
const bounded = (ms: number | undefined) => ms && Math.min(ms, 10 * 365 * 86_400_000)

export const readTiming = (
  said: { readonly headers: Values; readonly fields: Values; readonly text: string; readonly limited: boolean },
  now: number,
): Timing => {
  const { headers, fields, text, limited } = said
  // Stated times are measured against the server's own clock, which may differ from ours.
  const theirNow = Date.parse(headers.get("date") ?? "") || now
  const reset = longest([
    ...waitsNamed(fields, theirNow, (name) => resetField.test(name)),
    until(timeIn(text), theirNow),
  ])
  const inBody = longest([
    retryAfter(fields, theirNow),
    ...waitsNamed(fields, theirNow, (name) => delayField.test(name)),
    ...spokenWaits.map((pattern) => duration(pattern.exec(text)?.groups?.span)),
  ])
  const inHeader = retryAfter(headers, theirNow)
  const lifts = bounded(
    reset ?? (limited ? (windowWait(headers, theirNow) ?? windowWait(fields, theirNow)) : undefined),
  )
  return {
    waitMs: bounded(longest([inBody, inHeader, reset])) ?? lifts,
    waitInBody: (inBody ?? reset) !== undefined,
    resetAt: lifts === undefined ? undefined : now + lifts,
  }
}
