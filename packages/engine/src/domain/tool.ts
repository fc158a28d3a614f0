/** What a tool is, and how to make one from a Schema and a function. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Answers, Attachment, Metadata, PermissionAction, Question, Todo } from "keelson/protocol"
import type { ToolDefinition } from "./model.js"

/** A failure that the model is told of, as the call's result. The run goes on. */
export class ToolError extends Data.TaggedError("ToolError")<{ readonly message: string }> {}

export interface ToolResult {
  /** What the model reads. The engine cuts it to `Limits.toolOutputBytes`. */
  readonly output: string
  readonly title?: string | undefined
  /** JSON for clients. The model does not see it. */
  readonly metadata?: Metadata | undefined
  readonly attachments?: ReadonlyArray<Attachment> | undefined
}

/** Something that a call wants to do, for the permission rules to judge. */
export interface Access {
  readonly permission: string
  /** Every one must be allowed. */
  readonly patterns: ReadonlyArray<string>
  /** The patterns that a person's "always" should allow. Defaults to `patterns`, taken literally. */
  readonly always?: ReadonlyArray<string> | undefined
  /** The patterns may not be all that the call does, so only a rule that allows everything can allow it. */
  readonly unsure?: boolean | undefined
  /** Shown to the person who is asked. */
  readonly metadata?: Metadata | undefined
}

export interface CallSite {
  readonly sessionID: string
  /** Unique to this call, and the same after a restart: use it as an idempotency key or to mark child processes. */
  readonly id: string
  /** The session's directory, as it was given. */
  readonly directory: string | undefined
}

/** A call of the same session that has succeeded. */
export interface EarlierCall {
  readonly tool: string
  readonly metadata: Metadata
  /** Set when it was made along with the running call, so the model has not seen its result. */
  readonly sameReply?: boolean | undefined
}

export interface ToolContext extends CallSite {
  /** Oldest first, across restarts. Of those that a summary has replaced, the newest 256 are kept. */
  readonly earlier?: Effect.Effect<ReadonlyArray<EarlierCall>> | undefined
  /** Stores a title and metadata for clients while the call runs. Each use is a commit. */
  readonly note: (progress: { readonly title?: string; readonly metadata: Metadata }) => Effect.Effect<void>
  /** Replaces the todos of the objective under which this step began. */
  readonly writeTodos: (todos: ReadonlyArray<Todo>) => Effect.Effect<void>
  /** What the rules say of each access, for a call that learns what it touches only as it runs. It asks nobody. */
  readonly judge: (all: ReadonlyArray<Access>) => Effect.Effect<ReadonlyArray<PermissionAction>>
  /** Waits for a person's answers. If they refuse or say something else, the call is interrupted. */
  readonly ask: (questions: ReadonlyArray<Question>) => Effect.Effect<Answers>
}

/** A call whose arguments are valid. */
export interface PreparedCall {
  readonly access: Effect.Effect<ReadonlyArray<Access>, ToolError>
  run(context: ToolContext): Effect.Effect<ToolResult, ToolError>
}

export interface ToolTraits {
  /** Safe to run again when a crash has left its outcome unknown. */
  readonly repeatable?: boolean | undefined
  /** Changes nothing, so it need not wait when a person may have objected. */
  readonly readOnly?: boolean | undefined
  /** May run at the same time as other parallel calls of the same reply. */
  readonly parallel?: boolean | undefined
  /** The permission that governs it, if not its name. An agent that is denied it outright is not offered the tool. */
  readonly permission?: string | undefined
  /** Ends whatever a call left running when its owner died. */
  readonly reap?: ((call: CallSite) => Effect.Effect<void>) | undefined
}

export interface Tool extends ToolDefinition, ToolTraits {
  prepare(input: Metadata, call: CallSite): Effect.Effect<PreparedCall, ToolError>
}

export interface ToolOptions<Input> extends ToolTraits {
  readonly name: string
  readonly description: string
  readonly input: Schema.Decoder<Input>
  /** A JSON Schema to show the model instead of the one derived from `input`. */
  readonly parameters?: Metadata | undefined
  /** Defaults to the tool's permission with the pattern `*`. */
  access?(input: Input, call: CallSite): Effect.Effect<ReadonlyArray<Access>, { readonly message: string }>
  run(input: Input, context: ToolContext): Effect.Effect<string | ToolResult, { readonly message: string }>
}

const toToolError = ({ message }: { readonly message: string }) => new ToolError({ message })

const parametersOf = (input: Schema.Decoder<unknown>): Metadata => {
  const { schema, definitions } = Schema.toJsonSchemaDocument(input)
  // Providers demand an object at the top, and a struct with no fields is not rendered as one.
  const top = schema.type === "object" || "$ref" in schema ? schema : { properties: {} }
  return { type: "object", ...top, ...(Object.keys(definitions).length > 0 ? { $defs: definitions } : {}) }
}

const make = <Input>(options: ToolOptions<Input>): Tool => {
  const { name, description, repeatable, readOnly, parallel, permission, reap } = options
  const decode = Schema.decodeUnknownEffect(options.input)
  const prepared = (input: Input, call: CallSite): PreparedCall => ({
    access: Effect.suspend(
      (): PreparedCall["access"] =>
        options.access?.(input, call).pipe(Effect.mapError(toToolError)) ??
        Effect.succeed([{ permission: permission ?? name, patterns: ["*"], always: ["*"] }]),
    ),
    run: (context) =>
      Effect.mapBoth(options.run(input, context), {
        onFailure: toToolError,
        onSuccess: (result) => (typeof result === "string" ? { output: result } : result),
      }),
  })
  return {
    name,
    description,
    parameters: options.parameters ?? parametersOf(options.input),
    repeatable,
    readOnly,
    parallel,
    permission,
    reap,
    prepare: (input, call) =>
      Effect.mapBoth(decode(input), {
        onFailure: (error) => new ToolError({ message: `Invalid arguments for ${name}: ${error.message}` }),
        onSuccess: (decoded) => prepared(decoded, call),
      }),
  }
}

export const Tool = { make }
