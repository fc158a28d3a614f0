// Decides what a person's message means for the work under way. The first rule that fires wins; see docs/intents.md.
import type { Intent } from "keelson/protocol"
import type { Reading } from "../../domain/rules.js"
import { type Clause, clausesOf } from "./clauses.js"
import type { Cue } from "./language.js"
import type { Phrase } from "./phrases.js"
import { proseOf } from "./prose.js"

/** Answers with the language in which the message fits. */
type Test = (clauses: ReadonlyArray<Clause>) => string | undefined

const some =
  (cue: Cue): Test =>
  (clauses) =>
    clauses.find((clause) => clause.has(cue))?.has(cue)

const carriesOn = (clause: Clause) => clause.has("proceed") ?? clause.has("proceedWith")

/** "Stop, add these" points ahead, to new work. After a list, or as a definition, the same words point back. */
const glossed = (later: ReadonlyArray<Clause>): boolean => {
  const index = later.findIndex((clause) => clause.has("gloss"))
  const items = later.slice(0, Math.max(0, index))
  if (index === 0) return later[0]?.has("task") === undefined && later[0]?.has("amend") === undefined
  return index > 0 && items.every((item) => item.words <= 2 && !item.has("abandon"))
}

/** "If it fails, stop" and "add play, pause and stop" describe; they order nothing now. */
const isOrder = (clause: Clause, clauses: ReadonlyArray<Clause>): boolean => {
  const sentence = clauses.filter((other) => other.sentence === clause.sentence && (other === clause || !other.empty))
  const earlier = sentence.slice(0, sentence.indexOf(clause))
  const next = sentence[earlier.length + 1]
  if (clause.has("condition") || earlier.some((other) => other.has("condition") ?? other.has("mention"))) return false
  // "Pause, rewind, skip" and "cancel: closes the dialog" name controls.
  const later = sentence.slice(earlier.length + 1)
  if (clause.has("halt") && (sentence.some((other) => other.has("label")) || glossed(later))) return false
  // "Cancel and save are broken" has the word as its subject.
  if (next?.sequel && next.has("report") && !next.has("task")) return false
  if (clause.sequel && clause.has("halt")) return earlier.length === 0
  const listed = clause.sequel || clause.has("halt")
  return !earlier.some((other) => carriesOn(other) ?? (listed && other.has("task")))
}

/** A halt stands unless the writer goes on to take it back. */
const halts: Test = (clauses) =>
  clauses
    .find(
      (clause, index) => clause.has("halt") && isOrder(clause, clauses) && !clauses.slice(index + 1).some(carriesOn),
    )
    ?.has("halt")

/** A detail that is dropped for a new task or question still ends the work. */
const dropsPart = (clause: Clause, clauses: ReadonlyArray<Clause>): string | undefined => {
  const later = clauses.slice(clauses.indexOf(clause) + 1)
  if (later.some((other) => other.has("settle"))) return clause.has("dropDetail") ?? clause.has("dropSomething")
  const movesOn = later.some((other) => !other.has("amend") && (other.has("task") ?? other.has("question")))
  return movesOn ? undefined : clause.has("dropDetail")
}

const trims: Test = (clauses) => clauses.map((clause) => dropsPart(clause, clauses)).find(Boolean)

const abandons: Test = (clauses) => {
  const order = clauses.find(
    (clause) =>
      clause.has("abandon") && !clause.has("report") && !dropsPart(clause, clauses) && isOrder(clause, clauses),
  )
  return order && !clauses.some(carriesOn) ? order.has("abandon") : undefined
}

/** "Wait" alone is an order; before other words it is only a way to begin. */
const pauses: Test = (clauses) => {
  const alone = clauses.every((clause) => clause.empty)
  const order = clauses.find((clause) => clause.has("pause") && (alone || !clause.empty) && isOrder(clause, clauses))
  return order && !clauses.some((clause) => carriesOn(clause) ?? clause.has("amend")) ? order.has("pause") : undefined
}

const carriesOnAndAdds: Test = (clauses) => clauses.map(carriesOn).find(Boolean)

const onlyCarriesOn: Test = (clauses) => {
  const language =
    carriesOnAndAdds(clauses) ??
    (some("question")(clauses) ? undefined : clauses.find((clause) => clause.assent)?.assent)
  return language && clauses.every((clause) => clause.empty || clause.has("proceed") || clause.has("aside"))
    ? language
    : undefined
}

const agreesAndAdds: Test = (clauses) => (some("question")(clauses) ? undefined : clauses[0]?.assent)

const haltsLater: Test = (clauses) =>
  some("condition")(clauses) && !some("question")(clauses) ? some("halt")(clauses) : undefined

/** "And add a test" finishes an earlier sentence. */
const followsOn: Test = (clauses) => {
  const first = clauses.find((clause) => !clause.empty)
  return first?.sequel ? (first.has("task") ?? first.has("report")) : undefined
}

/** A message that opens with a task or a question stands alone, whatever details follow. */
const amends: Test = (clauses) => {
  const first = clauses.find((clause) => !clause.empty)
  const standsAlone =
    first && !first.has("amend") && (first.has("task") ?? first.has("question") ?? first.has("report"))
  // Past the opening of a longer brief, "that" and "also" point within the message.
  return standsAlone ? undefined : some("amend")(clauses.slice(0, 4))
}

const rules: ReadonlyArray<{ readonly name: string; readonly when: Test; readonly is: Intent }> = [
  { name: "halt", when: halts, is: "redirect" },
  { name: "abandon", when: abandons, is: "redirect" },
  { name: "pause", when: pauses, is: "redirect" },
  { name: "continue", when: onlyCarriesOn, is: "pure_continue" },
  { name: "continue-and-add", when: carriesOnAndAdds, is: "mixed_continue" },
  { name: "new-topic", when: some("topic"), is: "new_request" },
  { name: "drop-detail", when: trims, is: "mixed_continue" },
  { name: "amend", when: amends, is: "mixed_continue" },
  { name: "conditional-halt", when: haltsLater, is: "mixed_continue" },
  { name: "follow-on", when: followsOn, is: "mixed_continue" },
  { name: "agree-and-add", when: agreesAndAdds, is: "mixed_continue" },
  { name: "question", when: some("question"), is: "new_request" },
  { name: "task", when: some("task"), is: "new_request" },
  { name: "report", when: some("report"), is: "new_request" },
]

export const makeIntentRules = (_phrases: ReadonlyArray<Phrase>) => classifyIntent

/** The intent of a person's text, and the name of the rule that fired. Pure and deterministic. */
export const classifyIntent = (text: string, session: { readonly busy: boolean }): Reading => {
  const clauses = clausesOf(proseOf(text))
  for (const { name, when, is } of rules) {
    const language = when(clauses)
    if (language !== undefined) return { intent: is, rule: `${language}/${name}` }
  }
  return { intent: session.busy ? "mixed_continue" : "new_request", rule: "default" }
}
