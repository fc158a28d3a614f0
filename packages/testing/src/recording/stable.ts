/** Takes secrets, and whatever differs from run to run, out of an exchange. */
import { createHash } from "node:crypto"
import { tmpdir } from "node:os"
import type { ModelEvent, ModelRequest, Secrets } from "keelson/engine"

const literal = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")

const varying: Readonly<Record<string, RegExp>> = {
  tmp: new RegExp(`(?:/private)?${literal(tmpdir())}[/\\\\][\\w-]+(?:\\.[\\w-]+)*`),
  id: /\b(?:ses|msg|prt|per|que|req|ntc|call|toolu)_[A-Za-z\d]{16,}\b/,
  uuid: /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/,
  time: /\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?|\b1[6-9]\d{11}\b/,
  date: /\b\d{4}-\d\d-\d\d\b|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2} \d\d \d{4}\b/,
}
const placeholder = /<<\w+ \d+>>/g

export const mapText = (value: unknown, change: (text: string, key: string) => string): unknown =>
  JSON.parse(JSON.stringify(value), (key, field: unknown) => (typeof field === "string" ? change(field, key) : field))

/** Call ids and providers' metadata are left out, and an attachment is known by its digest. */
const essentials = ({ system, messages, tools, toolChoice, temperature, topP }: ModelRequest) => {
  const digest = ({ mime, url }: { mime: string; url: string }) =>
    url.startsWith("data:") ? `${mime} ${createHash("sha256").update(url).digest("hex")}` : url
  const said = messages.map(({ role, content }) => ({
    [role]: content.map((part) => {
      if (part.type === "file") return { file: digest(part) }
      if (part.type !== "tool") return { [part.type]: part.text }
      const { name, input, output, isError, attachments } = part
      return { tool: name, input, [isError ? "error" : "output"]: output, files: attachments?.map(digest) }
    }),
  }))
  return { system: system.split("\n"), tools, toolChoice, temperature, topP, messages: said }
}

export const stabilize = (given: ModelRequest, secrets: Secrets, ignore: ReadonlyArray<string | RegExp>) => {
  const own = ignore.map((form) => new RegExp(typeof form === "string" ? literal(form) : form))
  const rules = [...own.map((form) => ["ignored", form] as const), ...Object.entries(varying)].map(
    ([kind, form]) => [kind, new RegExp(form, `${form.flags.replace(/[gy]/g, "")}g`)] as const,
  )
  // Each occurrence has its own number, since two times may be equal in one run and not in the next.
  const values = new Map<string, string>()
  const name = (kind: string, value: string) => {
    const label = `<<${kind} ${values.size + 1}>>`
    values.set(label, value)
    return label
  }
  const request = mapText(essentials(given), (text) =>
    rules.reduce(
      (rest, [kind, form]) => rest.replace(form, (value) => value && name(kind, value)),
      secrets.screen(text),
    ),
  )
  const longestFirst = [...values].toSorted(([, a], [, b]) => b.length - a.length)
  return {
    request,
    hide: (text: string) =>
      longestFirst.reduce((rest, [label, value]) => rest.replaceAll(value, label), secrets.screen(text)),
    restore: (text: string, key: string) =>
      text.replace(placeholder, (label) => {
        const value = values.get(label) ?? label
        return key === "arguments" ? JSON.stringify(value).slice(1, -1) : value
      }),
  }
}

/** Chunks stay as they came, unless a value to hide is split between them. */
export const joinSplit = (events: ReadonlyArray<ModelEvent>, hide: (text: string) => string): Array<ModelEvent> => {
  const runs: Array<Array<ModelEvent>> = []
  for (const event of events) {
    const last = runs.at(-1)
    if (last?.[0]?.type === event.type) last.push(event)
    else runs.push([event])
  }
  return runs.flatMap((run) => {
    const [first] = run
    if (!first || !("text" in first)) return run
    const pieces = run.map((event) => ("text" in event ? event.text : ""))
    const text = pieces.join("")
    return hide(text) === pieces.map(hide).join("") ? run : [{ ...first, text }]
  })
}

const lines = (value: unknown) => JSON.stringify(value, null, 2).replaceAll("\\n", "\\n\n").split("\n")

/** The stretch in which two requests differ, and how many lines they share round it. */
export const compare = (recorded: unknown, sent: unknown) => {
  const [a, b] = [lines(recorded), lines(sent)]
  const most = Math.min(a.length, b.length)
  let [head, tail] = [0, 0]
  while (head < most && a[head] === b[head]) head++
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++
  const show = (sign: string, part: Array<string>) =>
    part.slice(0, 21).map((line, index) => `${sign} ${index === 20 ? "…" : line}`)
  const diff = [
    ...show(" ", a.slice(Math.max(0, head - 3), head)),
    ...show("-", a.slice(head, a.length - tail)),
    ...show("+", b.slice(head, b.length - tail)),
  ]
  return { shared: head + tail, diff: diff.join("\n") }
}
