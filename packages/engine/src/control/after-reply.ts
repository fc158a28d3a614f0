/** What follows a reply, and the reminders that go with it. */
import type { Failure, Intent, Todo } from "keelson/protocol"
import type { Next, ReplyFacts } from "../domain/rules.js"
import { loopStage } from "./loop-guard.js"

const mostReminders = 3

const list = (todos: ReadonlyArray<Todo>): string =>
  todos.map(({ status, content }) => `- [${status}] ${content}`).join("\n")

export const openingReminder = (intent: Intent, open: ReadonlyArray<Todo>): string | undefined =>
  intent === "pure_continue" && open.length > 0 ? `These todos are still open:\n${list(open)}` : undefined

const stop = (_tag: Failure["_tag"], message: string, advice: string): Next => ({
  _tag: "Stop",
  failure: { _tag, message, advice, stage: "run" },
})

const outOfSteps = (stepLimit: number): Next => {
  const message = `The agent reached its limit of ${stepLimit} steps in one turn.`
  return stop("StepLimitReached", message, 'Send "continue", or raise the agent\'s steps.')
}

const afterTools = ({ rounds, steps, stepLimit }: ReplyFacts): Next => {
  const loop = loopStage(rounds)
  if (loop === "stop") {
    const message = "The model repeated the same tool calls five times with the same results."
    return stop("LoopDetected", message, "Tell it what to try instead.")
  }
  if (steps >= stepLimit) return outOfSteps(stepLimit)
  if (loop !== "warn") return { _tag: "Continue" }
  const reminder = "You have repeated the same tool calls three times with the same results. Try another way, or stop."
  return { _tag: "Continue", reminder }
}

export const afterReply = (facts: ReplyFacts): Next => {
  if (facts.inputWaiting) return { _tag: "Continue" }
  if (facts.calledTools) return afterTools(facts)
  const mayRemind = facts.reminders === 0 || (facts.todosChangedSinceReminder && facts.reminders < mostReminders)
  if (facts.openTodos.length === 0 || !mayRemind) return { _tag: "Exit" }
  if (facts.steps >= facts.stepLimit) return outOfSteps(facts.stepLimit)
  const demand = facts.unsure
    ? "These todos are still open. The user's newest message outranks them: carry on with those that it leaves standing, and cancel the others:"
    : "You stopped with todos open. Finish them, update the list, or say what blocks you:"
  return { _tag: "Reconcile", reminder: `${demand}\n${list(facts.openTodos)}` }
}
