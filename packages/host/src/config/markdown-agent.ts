/** Reads an agent or a command written as Markdown: YAML front matter for its settings, and the rest as its prompt. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import type { Source } from "./discover.js"
import { ConfigError, type Document, type FieldPath, type Position } from "./document.js"
import { plainSpaces } from "./text.js"

/** People write `description: Use when: …` and `argument-hint: [file] [line]`, which are not YAML but have one meaning. */
const quoteProse = (line: string): string =>
  line.replace(/^(description|argument-hint):[ \t]+([^\s"'|>].*)$/, (whole, key: string, prose: string) =>
    key !== "description" || /:(\s|$)/.test(prose) ? `${key}: ${JSON.stringify(prose.trim())}` : whole,
  )

const keyOf = (line: string): string | undefined => /^\s*(["']?)(.+?)\1\s*:(\s|$)/.exec(line)?.[2]

/** Follows keys down the lines. Inside `{ … }` it stops at the line of the enclosing key. */
const locateIn = (lines: ReadonlyArray<string>, path: FieldPath): Position => {
  let found = 0
  for (const step of path) {
    const next = lines.findIndex((line, index) => index > found && keyOf(line) === step)
    if (next === -1) break
    found = next
  }
  return { line: found + 1, column: 1 }
}

/** The parser's words, up to the position or to any text that it quotes from the file. */
const causeOf = (message: string): string => message.replace(/\s*(\bat line\b|["'`]\w).*/s, "")

/** `lines` begins at the top of the file, so that the parser's line numbers are the file's. */
const parseSettings = Effect.fnUntraced(function* (file: string, lines: ReadonlyArray<string>) {
  const Yaml = yield* Effect.promise(() => import("effect/encoding/Yaml"))
  const parsed = Yaml.parse(lines.map(quoteProse).join("\n"))
  if (Result.isFailure(parsed)) {
    const { message } = parsed.failure
    const line = Number(/line (\d+)/.exec(message)?.[1] ?? 1)
    return yield* new ConfigError({
      file,
      lineNumber: line,
      reason: `invalid YAML in the front matter: ${causeOf(message)}`,
    })
  }
  const settings = parsed.success ?? {}
  if (Predicate.isObject(settings)) return settings
  return yield* new ConfigError({ file, lineNumber: 2, reason: "expected `name: value` lines in the front matter" })
})

/** The settings in a file's front matter, and the text below it. */
export const parseMarkdown = Effect.fnUntraced(function* (file: string, text: string) {
  const lines = text.split("\n")
  const first = lines.findIndex((line) => line.trim() !== "")
  const opens = /^---(ya?ml)?\s*$/.test(lines[first] ?? "")
  const close = opens ? lines.findIndex((line, index) => index > first && /^(---|\.\.\.)\s*$/.test(line)) : -1
  if (opens && close === -1) {
    return yield* new ConfigError({ file, lineNumber: first + 1, reason: "the front matter has no closing --- line" })
  }
  const head = opens ? lines.slice(0, close).with(first, "").map(plainSpaces) : []
  return {
    settings: opens ? yield* parseSettings(file, head) : {},
    body: lines
      .slice(close + 1)
      .join("\n")
      .trim(),
    locate: (path: FieldPath) => locateIn(head, path),
  }
})

/** The same document as a config file that holds only `agent.NAME`. */
export const parseMarkdownAgent = Effect.fnUntraced(function* (
  file: string,
  { name, ...defaults }: NonNullable<Source["agent"]>,
  text: string,
) {
  const { settings, body: prompt, locate } = yield* parseMarkdown(file, text)
  return {
    file,
    value: { agent: { [name]: { ...defaults, ...settings, ...(prompt !== "" && { prompt }) } } },
    locate: ([section, agent, ...path]) => (section === "agent" && agent === name ? locate(path) : undefined),
  } satisfies Document
})
