/** Shows a reply on stdout, and its tools and retries on stderr. */
import { isatty } from "node:tty"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import type { Status, ToolPart } from "keelson/protocol"
import { subjectOf } from "../terminal/call-subject.js"
import { printError, write, writeError } from "../terminal/output.js"
import { plainLine, plainText } from "../terminal/plain-text.js"
import type { Update } from "./reply-tracker.js"

/**
 * `live` prints text as it comes, for a person. `whole` prints each step's text once it is stored, because a file or a
 * pipe cannot be told to forget a failed attempt.
 */
export type TextMode = "live" | "whole" | "none"

type Retry = Extract<Status, { type: "retry" }>

const clearLine = "\r\x1b[2K"

const toolLine = ({ tool, state }: ToolPart): string => {
  if (state.status === "error") return plainLine(`! ${tool}: ${state.error}`, 300)
  const subject = subjectOf(state)
  return plainLine(`> ${tool} ${subject}`, 200)
}

const retryLine = ({ next }: Retry, now: number) => `Retrying in ${Math.max(0, Math.ceil((next - now) / 1000))}s`

const retryCause = ({ attempt, message }: Retry) => `Attempt ${attempt} failed: ${plainLine(message, 300)}`

const countDown = (retry: Retry) =>
  Clock.currentTimeMillis.pipe(
    Effect.flatMap((now) => writeError(clearLine + retryLine(retry, now))),
    Effect.andThen(Effect.sleep("250 millis")),
    Effect.forever,
    Effect.ensuring(writeError(clearLine)),
  )

export const makeDisplay = Effect.fnUntraced(function* (mode: TextMode) {
  const countdown = yield* FiberHandle.make()
  const announced = new Set<string>()
  /** The text of the attempt in flight. */
  let attempt = ""

  const endAttempt = Effect.fnUntraced(function* (keep: boolean) {
    const text = attempt
    attempt = ""
    const newline = text === "" || text.endsWith("\n") ? "" : "\n"
    if (mode === "live" && newline !== "") yield* write(newline)
    if (mode === "whole" && keep && text !== "") yield* write(plainText(text) + newline)
    return text !== ""
  })

  const dropAttempt = Effect.fnUntraced(function* (retrying: boolean) {
    const hadText = yield* endAttempt(false)
    if (hadText && retrying && mode === "live")
      yield* printError("[The text above was cut off, and is not part of the reply.]")
  })

  const showRetry = Effect.fnUntraced(function* (retry: Retry) {
    yield* dropAttempt(true)
    yield* printError(retryCause(retry))
    if (isatty(2)) yield* FiberHandle.run(countdown, countDown(retry))
    else yield* printError(retryLine(retry, yield* Clock.currentTimeMillis))
  })

  const showTool = Effect.fnUntraced(function* (part: ToolPart) {
    if (announced.has(part.id) && part.state.status !== "error") return
    announced.add(part.id)
    yield* printError(toolLine(part))
  })

  const show = Effect.fnUntraced(function* (update: Update) {
    yield* FiberHandle.clear(countdown)
    switch (update._tag) {
      case "Text":
        attempt += update.text
        return mode === "live" ? yield* write(plainText(update.text)) : undefined
      case "Kept":
        return yield* Effect.asVoid(endAttempt(true))
      case "Dropped":
        return yield* dropAttempt(update.retrying)
      case "Tool":
        return yield* showTool(update.part)
      case "Status":
        return update.status.type === "retry" ? yield* showRetry(update.status) : undefined
    }
  })

  yield* Effect.addFinalizer(() => Effect.ignore(endAttempt(false)))
  return show
})
