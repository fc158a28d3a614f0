/** Shows a person what a project asks for, and records their trust. */
import { relative } from "node:path"
import * as Effect from "effect/Effect"
import type { TrustRequest } from "keelson/host"
import { Trust } from "#internal/host"
import { CommandFailed } from "./exit.js"
import { askLine, canAsk } from "./terminal/ask.js"
import { print, printError } from "./terminal/output.js"
import { visibleText } from "./terminal/plain-text.js"

const oneLine = (text: string) => visibleText(text).replaceAll("\n", "\\n")

const listed = (requests: ReadonlyArray<TrustRequest>): string =>
  requests
    .flatMap(({ file, wishes }) => [`  ${relative(".", file)}`, ...wishes.map((wish) => `    ${wish}`)])
    .map(oneLine)
    .join("\n")

/** Fails unless a person at the terminal agrees. */
export const askForTrust = Effect.fnUntraced(function* (requests: ReadonlyArray<TrustRequest>) {
  yield* printError(`The project in ${oneLine(process.cwd())} wants to:\n${listed(requests)}`)
  const answer = canAsk() ? yield* askLine("Trust it? [y/N] ") : undefined
  if (/^y(es)?$/i.test(answer ?? "")) return yield* Trust.grant(requests, process.env)
  return yield* new CommandFailed({
    message:
      "This project is not trusted. To allow the above, run `keelson trust` here, or set KEELSON_TRUST_PROJECT=1.",
  })
})

export const trustProject = Effect.fnUntraced(function* (revoke: boolean) {
  const requests = yield* Trust.requests({ directory: process.cwd(), env: process.env })
  if (requests.length === 0) return yield* print("This project asks for nothing that needs trust.")
  yield* (revoke ? Trust.revoke : Trust.grant)(requests, process.env)
  yield* print(`This project is ${revoke ? "no longer" : "now"} trusted to:\n${listed(requests)}`)
})
