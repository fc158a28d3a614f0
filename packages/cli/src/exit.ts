/** How a command ends: an expected error is one line on stderr, and only a defect shows its stack. */
import * as Cause from "effect/Cause"
import * as CliError from "effect/cli/CliError"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { printError } from "./terminal/output.js"
import { plainLine, plainText } from "./terminal/plain-text.js"

/** The command cannot do what was asked. It exits with 1 unless it names another code. */
export class CommandFailed extends Data.TaggedError("CommandFailed")<{
  readonly message: string
  readonly exitCode?: number
}> {}

const usageExitCode = 2

const report = (message: string, exitCode: number) => Effect.as(printError(`keelson: ${plainLine(message)}`), exitCode)

const reportUsage = ({ errors, commandPath }: CliError.ShowHelp) => {
  if (errors.length === 0) return Effect.succeed(0)
  const causes = errors.map((error) => error.message.trim()).join("; ")
  return report(`${causes} (see ${commandPath.join(" ")} --help)`, usageExitCode)
}

/** Says why a command failed, and gives the code to exit with. */
export const exitCodeOf = (cause: Cause.Cause<{ readonly message: string }>): Effect.Effect<number> => {
  const error = Option.getOrUndefined(Cause.findErrorOption(cause))
  if (error === undefined) return Effect.as(printError(`keelson: ${plainText(Cause.pretty(cause))}`), 1)
  if (error instanceof CliError.ShowHelp) return reportUsage(error)
  return report(error.message, (error instanceof CommandFailed ? error.exitCode : undefined) ?? 1)
}

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
