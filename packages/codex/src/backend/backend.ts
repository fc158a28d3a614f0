/** `codex exec` as a session's backend: one process a turn, and one Codex thread a session. */
import * as Effect from "effect/Effect"
import type { Backend, BackendTurn, TurnEnd } from "keelson/engine"
import type { Failure } from "keelson/protocol"
import { exitedEarly, needsDirectory, turnFailed } from "./failures.js"
import { turnMark, type Environment, startCodex } from "./process.js"
import { preparePrompt } from "./prompt.js"
import { relay } from "./relay.js"
import { tokensSince, usageSoFar } from "./usage.js"

export type CodexSandbox = "read-only" | "workspace-write" | "danger-full-access"

export interface CodexBackendOptions {
  /** The agent's name. Its messages show it when there is no `model`. */
  readonly name: string
  /** The program, and any arguments that come before `exec`. Defaults to `["codex"]`. */
  readonly command?: ReadonlyArray<string> | undefined
  /** More options for `codex exec`. */
  readonly args?: ReadonlyArray<string> | undefined
  /** Codex cannot ask for permission, so this is all that limits it. Defaults to Codex's own setting. */
  readonly sandbox?: CodexSandbox | undefined
  readonly model?: string | undefined
  /** The whole environment of the process. */
  readonly env: Environment
}

const commandLine = (options: CodexBackendOptions, resume: string | undefined, images: ReadonlyArray<string>) => {
  const { command = ["codex"], args = [], sandbox, model } = options
  return [
    ...command,
    "exec",
    ...args,
    // Codex refuses a flag that is given twice.
    ...["--json", "--skip-git-repo-check"].filter((flag) => !args.includes(flag)),
    ...(sandbox === undefined ? [] : [`--sandbox=${sandbox}`]),
    ...(model === undefined ? [] : [`--model=${model}`]),
    ...(resume === undefined ? [] : ["resume"]),
    ...images.map((path) => `--image=${path}`),
    "--",
    ...(resume === undefined ? [] : [resume]),
    "-",
  ]
}

const takeTurn = Effect.fnUntraced(function* (options: CodexBackendOptions, turn: BackendTurn) {
  const { id, directory, resume } = turn
  if (directory === undefined) return yield* Effect.fail(needsDirectory)
  const prompt = yield* preparePrompt(turn.content)
  const before = yield* usageSoFar(resume, options.env)
  const argv = commandLine(options, resume, prompt.images)
  const codex = yield* startCodex({ turnID: id, argv, directory, env: options.env })
  yield* turn.sending
  yield* codex.send(prompt.text)
  const { ending, threadID, lastError } = yield* relay(codex.events, turn)
  const exit = yield* codex.exit
  if (ending === undefined) return yield* Effect.fail(exitedEarly(exit, lastError, threadID))
  if (ending.type === "turn.failed") return yield* Effect.fail(turnFailed(ending.error.message, threadID))
  return { reason: "stop", tokens: before && tokensSince(before, ending.usage) } satisfies TurnEnd
})

export const codexBackend = (options: CodexBackendOptions): Backend => ({
  model: { providerID: "codex", modelID: options.model ?? options.name },
  turn: (turn): Effect.Effect<TurnEnd, Failure> => Effect.scoped(takeTurn(options, turn)),
  reap: ({ id }) => Effect.promise(() => turnMark.end(id)),
})
