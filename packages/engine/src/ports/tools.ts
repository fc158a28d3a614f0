/** The port for the tools that a host offers. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Tool, ToolError } from "../domain/tool.js"

export interface FileContent {
  readonly mime: string
  /** Text, or for a picture a `data:` URL. */
  readonly content: string
}

export interface ServerStatus {
  readonly status: "connected" | "failed"
  readonly error?: string | undefined
}

export class Tools extends Context.Service<
  Tools,
  {
    /** Read at every step, so keep it cheap, and keep the order fixed for the provider's cache. */
    readonly available: Effect.Effect<ReadonlyArray<Tool>>
    /** What the tools' makers want the model to know, given the names that it is offered. It follows the agent's prompt. */
    readonly instructions?: ((offered: ReadonlyArray<string>, rootID: string) => Effect.Effect<string>) | undefined
    /** More tools for one session and its subagents. One that has the name of an `available` tool is left out. */
    readonly ofSession?: ((sessionID: string) => Effect.Effect<ReadonlyArray<Tool>>) | undefined
    /** Reads a prompt's `file:` URL. Without it, the model is only told the URL. */
    readonly readFile?: ((url: string) => Effect.Effect<FileContent, ToolError>) | undefined
    /** The servers that tools come from, by name. */
    readonly servers?: Effect.Effect<Readonly<Record<string, ServerStatus>>> | undefined
  }
>()("keelson/Tools") {
  static readonly layer = (tools: ReadonlyArray<Tool>): Layer.Layer<Tools> =>
    Layer.succeed(Tools, { available: Effect.succeed(tools) })
}
