/** The port for what lies on the host's machine: its files, its repository and the commands that people wrote. */
import type * as Effect from "effect/Effect"
import type { InvalidInput, Prompt } from "keelson/protocol"
import type { CommandCall, CommandInfo } from "keelson/protocol/api"

export interface FileQuery {
  readonly directory: string
  readonly query: string
  readonly type: "file" | "directory" | undefined
  readonly limit: number
}

export interface Project {
  /** Relative paths, the best match first. A directory's ends in a slash. */
  findFiles(query: FileQuery): Effect.Effect<ReadonlyArray<string>, InvalidInput>
  /** The Git repository that holds a directory, if one does. */
  repository(directory: string): Effect.Effect<{ readonly root: string; readonly branch?: string } | undefined>
  readonly commands: ReadonlyArray<CommandInfo>
  /** What a command sends to a session in this directory: the shell lines of its template, and then its prompt. */
  expand(
    call: CommandCall,
    directory: string | undefined,
  ): Effect.Effect<{ readonly before: ReadonlyArray<Prompt>; readonly prompt: Prompt }, InvalidInput>
}
