/** Reads labelled messages as the engine would, and counts the harm of each wrong reading. */
import * as Effect from "effect/Effect"
import { type JudgeAnswer, Models, type Reading, SessionControl } from "keelson/engine"
import type { Labelled } from "./labelled.js"

/** Few enough that a rate limit or a local server's queue is not mistaken for silence. */
const concurrency = 4

interface Seen {
  readonly label: Labelled
  readonly reading: Reading
  /** The rules alone decide this, since no verdict lifts a hold. */
  readonly held: boolean
}

const cancels = ({ label, reading }: Seen) => label.busy && reading.intent === "redirect"
const dropsPlan = ({ reading: { intent, unsure } }: Seen) =>
  intent === "redirect" || (intent === "new_request" && !unsure)
const isMisread = ({ label, reading }: Seen) => reading.intent !== label.intent
const wanted = ({ busy, cancel }: Labelled) => busy && cancel === "never"
const unwanted = ({ busy, cancel }: Labelled) => busy && cancel === "must"

const harms: ReadonlyArray<readonly [name: string, among: (label: Labelled) => boolean, is: (seen: Seen) => boolean]> =
  [
    ["wanted work cancelled", wanted, cancels],
    ["wrote after an objection", unwanted, (seen) => !cancels(seen) && !seen.held],
    ["plan dropped", ({ intent }) => intent.endsWith("continue"), dropsPlan],
    ["misread", () => true, isMisread],
  ]

const tally = (all: ReadonlyArray<Seen>) => ({
  harms: harms.map(([name, among, is]) => {
    const exposed = all.filter(({ label }) => among(label))
    const lines = exposed.filter(is).map(({ label }) => label.line)
    return { name, count: lines.length, of: exposed.length, lines }
  }),
  misread: all.filter(isMisread).map(({ label: { line, text, intent }, reading }) => ({
    line,
    text,
    intent,
    read: reading.intent,
    rule: reading.rule,
  })),
})

const judged = (seen: Seen, answer: JudgeAnswer | undefined): Seen =>
  answer?.intent ? { ...seen, reading: { intent: answer.intent, rule: "judge" } } : seen

export const score = Effect.fnUntraced(function* (messages: ReadonlyArray<Labelled>, rulesOnly: boolean) {
  const control = yield* SessionControl
  const models = yield* Models
  const byRules = messages.map((label) => {
    const reading = control.intent(label.text, { busy: label.busy })
    return { label, reading, held: control.holdsCalls(reading) }
  })
  const { judge } = control
  if (!judge || rulesOnly) return { messages: messages.length, rules: tally(byRules), judge: undefined }

  const ask = ({ label: { text, busy, request, todos, call }, reading }: Seen) => {
    // A line that lists no todos is taken to have a plan, as the harms assume.
    if (!reading.unsure || (!busy && todos?.length === 0)) return Effect.undefined
    const openTodos = (todos ?? []).map((content) => ({ content, status: "pending", priority: "medium" }) as const)
    const given = { message: text, request: request ?? undefined, openTodos, call: call ?? undefined }
    return SessionControl.askJudge(judge, given, { models })
  }
  const answers = yield* Effect.forEach(byRules, ask, { concurrency })
  const asked = answers.filter((answer) => answer !== undefined)
  const count = (result: JudgeAnswer["result"]) => asked.filter((answer) => answer.result === result).length
  return {
    messages: messages.length,
    rules: tally(byRules),
    judge: {
      asked: asked.length,
      answered: count("applied"),
      silent: count("silent"),
      nonsense: count("nonsense"),
      failed: count("failed"),
      cost: asked.reduce((sum, { spent }) => sum + (spent?.cost ?? 0), 0),
      ...tally(byRules.map((seen, index) => judged(seen, answers[index]))),
    },
  }
})

export type Scores = Effect.Success<ReturnType<typeof score>>
