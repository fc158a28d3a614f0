/** Keeps credentials out of stored text: by their configured values, and by their look. */
import * as Context from "effect/Context"
import { identity } from "effect/Function"
import * as Redacted from "effect/Redacted"

export interface Secrets {
  /** Removes the configured values only, and what a cut left of one. Cheap enough for every tool output. */
  hide(text: string): string
  /** Also removes their encoded forms, and anything that looks like a credential. Takes linear time. */
  screen(text: string): string
}

const mask = "[redacted]"

/** Hiding a shorter value, such as a local server's key "ollama", would damage ordinary text. */
const shortestSecret = 8

/** The first group of each is kept. Each starts at a fixed word or the start of a run, and repeats nothing that can overlap. */
const looks: ReadonlyArray<RegExp> = [
  // A private key, to its end or the end of the text.
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/g,
  // Cookie and authorization headers.
  /(\b(?:cookie|authorization)\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\[?\\?["'])[^\r\n"']+/gi,
  /(\bcookie[ \t]{0,4}[:=][ \t]{0,4})(?=[\w.-]{1,64}=)[^\r\n]+/gi,
  /(\bauthorization[ \t]{0,4}[:=][ \t]{0,4}(?:(?:bearer|basic|token|key) )?)[\w.~+/=-]{12,}/gi,
  // A token after its scheme. A plain word is prose, as in "Bearer authentication".
  /(\b(?:[Bb]earer|BEARER|[Bb]asic|BASIC)(?:[ \t]{1,4}|%20))(?![A-Z]?[a-z-]{1,20}\.?(?![\w.~+/=-]))[\w.~+/=-]{8,}/g,
  // A URL's user and password.
  /(:\/\/)[^\s/?#"'<>]{1,512}(?=@)/g,
  // A query's credentials.
  /([?&;][\w-]{0,32}(?:key|token|secret|password|signature|sig|credential|auth)=)[^\s&"'<>]+/gi,
  // A named field.
  /((?:api[_-]?key|access[_-]?key|[_-]token|secret|password|passwd)\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["']?)[\w.~+/=*-]{8,}/gi,
  // A key quoted in a sentence, as in "API key provided: abc123…".
  /(\b(?:key|token)(?: provided| is)?[:=]? ?["'`]?)(?=[\w*-]{0,64}[\d*])[\w*+/=-]{16,}(?:\.[\w*-]+)?/gi,
  // A JSON web token.
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w.-]+/g,
  // Vendors' prefixes.
  /()(?<![A-Za-z\d])(?:sk-|[sr]k_(?:live|test)_|gsk_|csk-|xai-|pplx-|nvapi-|hf_|r8_|fw_|gh[opusr]_|github_pat_|glpat-|xox[abprs]-|AIza|ya29\.|AKIA|ASIA|ABSK)[\w*-]{12,}/g,
  // Zhipu's id.secret.
  /()\b[\da-f]{32}\.[A-Za-z\d]{16}\b/g,
]

/** The part of a value's base64 that is the same whatever surrounds it, for each of its three alignments. */
const base64Cores = (bytes: Uint8Array): ReadonlyArray<string> =>
  [0, 1, 2].map((skip) => base64(bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3))))

const base64 = (bytes: Uint8Array): string => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))

const encodedForms = (value: string): ReadonlyArray<string> => {
  const bytes = new TextEncoder().encode(value)
  const inJson = JSON.stringify(value).slice(1, -1)
  // Decoding mends a lone surrogate, on which `encodeURIComponent` would throw.
  const inUrl = encodeURIComponent(new TextDecoder().decode(bytes))
  const inBase64 = [base64(bytes), ...base64Cores(bytes)]
  return [
    value,
    inJson,
    inJson.replaceAll("/", "\\/"),
    inUrl,
    inUrl.replace(/%[\dA-F]{2}/g, (escape) => escape.toLowerCase()),
    new URLSearchParams({ "": value }).toString().slice(1),
    ...inBase64,
    ...inBase64.map((form) => form.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")),
  ]
}

type Span = readonly [start: number, end: number]

function* occurrences(values: ReadonlyArray<string>, text: string): Generator<Span> {
  for (const value of values) {
    for (let at = text.indexOf(value); at !== -1; at = text.indexOf(value, at + 1)) yield [at, at + value.length]
  }
}

function* lookalikes(text: string): Generator<Span> {
  for (const look of looks) {
    for (const { 0: found, 1: kept = "", index } of text.matchAll(look))
      yield [index + kept.length, index + found.length]
  }
}

/** How tools mark the place where they cut their output. */
const cutMark = /\n\[… \d+ bytes cut …\]\n|…/g

/** Anything shorter gives nothing away, and would often match by chance. */
const shortestRemnant = 4

/** A tool cuts its output before the engine sees it, which may leave a value's start before the cut or its end after. */
function* remnants(values: ReadonlyArray<string>, text: string): Generator<Span> {
  if (values.length === 0 || !text.includes("…")) return
  for (const { 0: mark, index: before } of text.matchAll(cutMark)) {
    const after = before + mark.length
    for (const value of values) {
      for (let size = shortestRemnant; size < value.length; size++) {
        if (text[before - size] === value[0] && text.endsWith(value.slice(0, size), before))
          yield [before - size, before]
        if (text[after + size - 1] === value.at(-1) && text.startsWith(value.slice(-size), after))
          yield [after, after + size]
      }
    }
  }
}

/** Every span is found before any is masked, so that masking one cannot disguise another that overlaps it. */
const masked = (text: string, spans: ReadonlyArray<Span>): string => {
  let [shown, read] = ["", 0]
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= read) shown += text.slice(read, start) + mask
    read = Math.max(read, end)
  }
  return shown + text.slice(read)
}

const longEnough = (values: ReadonlyArray<string>) =>
  [...new Set(values)].filter(({ length }) => length >= shortestSecret)

export const makeSecrets = (values: ReadonlyArray<string | Redacted.Redacted>): Secrets => {
  const known = longEnough(values.map((value) => (Redacted.isRedacted(value) ? Redacted.value(value) : value).trim()))
  const encoded = longEnough(known.flatMap(encodedForms))
  const signs = [...known, "…"]
  const hide = (text: string) =>
    signs.some((sign) => text.includes(sign))
      ? masked(text, [...occurrences(known, text), ...remnants(known, text)])
      : text
  return {
    hide: known.length === 0 ? identity : hide,
    screen: (text) => {
      const once = masked(text, [...occurrences(encoded, text), ...remnants(known, text), ...lookalikes(text)])
      // A look may have ended early, at a quote or a space inside a value that is now masked.
      return once === text ? text : masked(once, [...lookalikes(once)])
    },
  }
}

export const Secrets = Context.Reference<Secrets>("keelson/Secrets", { defaultValue: () => makeSecrets([]) })
