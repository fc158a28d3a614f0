/**
 * What carries messages to and from a server. Effect's own transports do not serve here: they drop notifications, end for
 * good at one stray or oversized line, and do not tell whether a failed request arrived.
 */
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

export const maxMessageBytes = 16 * 1024 * 1024
export const tooLarge = `Its answer is over ${maxMessageBytes / 1024 / 1024} MiB, and was dropped. Ask for less at a time.`

export class McpError extends Data.TaggedError("McpError")<{
  readonly message: string
  /** The connection is of no more use. */
  readonly fatal?: boolean
  /** Whether the server acted on a request that it did not answer. Only after "no" may the request be sent again. */
  readonly acted?: "no" | "perhaps"
}> {}

const Message = Schema.Struct({
  id: Schema.optional(Schema.NullOr(Schema.Union([Schema.String, Schema.Number]))),
  method: Schema.optional(Schema.NullOr(Schema.String)),
  params: Schema.optional(Schema.Unknown),
  result: Schema.optional(Schema.Unknown),
  error: Schema.optional(Schema.Unknown),
})
export type Message = typeof Message.Type

const decode = Schema.decodeUnknownOption(Schema.fromJsonString(Message))

/** Gives nothing for text that is not a message. */
export const parse = (text: string): Message | undefined => Option.getOrUndefined(decode(text))
export const serialize = (message: Message): string => JSON.stringify({ jsonrpc: "2.0", ...message })

/** Takes a message from the server, and gives the reply if it needs one. */
export type Receive = (message: Message) => Message | undefined

export interface Transport {
  /** Sends a message that gets no answer. */
  tell(message: Message): Effect.Effect<void, McpError>
  /** Sends a request, whose answer goes to `Receive`. Fails once no answer can come. */
  ask(request: Message): Effect.Effect<never, McpError>
  /** Runs from the end of the handshake, and fails when the connection is seen to have ended. */
  readonly watch: Effect.Effect<never, McpError>
  /** Takes the protocol version that the server chose. */
  agree?(version: string): void
}

/** An error's message, with that of its first cause. */
export const explain = (error: unknown): string => {
  let root = error
  while (root instanceof Error && root.cause instanceof Error) root = root.cause
  const messages = [error, root].map((each) => (each instanceof Error ? each.message : String(each)))
  return [...new Set(messages)].join(": ")
}
