/** Refusals as a person would put them. The server's own messages are written for programmers, and name ids and fields. */
import * as Predicate from "effect/Predicate"

const sentences = new Map([
  ["Unreachable", "The server cannot be reached."],
  ["StorageUnavailable", "The server cannot save anything just now. Try again in a moment."],
  ["Unauthorized", "The server no longer takes this password. Sign in again."],
  ["SessionNotFound", "This session no longer exists."],
  ["SessionBusy", "The session is still at work. Stop it first, or wait until it has finished."],
  ["OwnedElsewhere", "Another keelson process is running this session. Use it there, or wait until it has finished."],
  ["InboxFull", "Too many prompts are waiting in this session. Withdraw some, or wait."],
  ["MessageIDReused", "This prompt was already sent, with other content."],
])

const withoutJargon = (message: string): string => {
  const text = message
    .replace(/^(?:parts(?:\[\d+\])?(?:\.\w+)?|agent|model|title|command|answers|before): /, "")
    .replace(/\b[Ss]ession ses_\w+/g, "this session")
    .replace(/\b[Ii]nput msg_\w+/g, "that prompt")
    .replace(/ (?:msg|per|que|req)_\w{12,}/g, "")
    .replace(/\b(\d{7,}) bytes/g, (_, bytes) => `${Math.round(Number(bytes) / 2 ** 20)} MB`)
  // A message may open with a path, whose case must stay.
  return /^[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text
}

/** Takes a `Problem`, or whatever one of the client's calls rejected with. */
export const inPlainWords = (problem: unknown): string => {
  if (!Predicate.isObject(problem)) return String(problem)
  const tag = String(Reflect.get(problem, "_tag") ?? Reflect.get(problem, "tag"))
  return sentences.get(tag) ?? withoutJargon(String(problem.message))
}
