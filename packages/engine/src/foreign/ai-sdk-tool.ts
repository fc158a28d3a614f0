/** A tool of the AI SDK as a keelson tool. Nothing of the SDK is loaded. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Metadata } from "keelson/protocol"
import type { AnySchema, DescribedSchema } from "../domain/any-schema.js"
import { describeThrown } from "../domain/json.js"
import { Tool, type ToolContext } from "../domain/tool.js"
import type { ToolResult } from "../domain/tool-result.js"
import { partsResult, plainResult, withoutMessages } from "./results.js"

/** What the AI SDK's `tool()` and `dynamicTool()` give. */
export interface AiSdkTool {
  readonly inputSchema: object
}

type Validation =
  | { readonly success: true; readonly value: unknown }
  | { readonly success: false; readonly error: unknown }

interface SdkSchema {
  readonly jsonSchema: Metadata | PromiseLike<Metadata>
  readonly validate?: (value: unknown) => Validation | PromiseLike<Validation>
}

interface ModelOutput {
  readonly type: string
  readonly value?: unknown
  readonly reason?: string
}

interface Settings {
  readonly type?: string
  readonly title?: string
  readonly metadata?: Metadata
  readonly description?: string | ((options: object) => string)
  readonly inputSchema: AnySchema<unknown> | SdkSchema | (() => SdkSchema)
  readonly inputExamples?: ReadonlyArray<{ readonly input: unknown }>
  readonly needsApproval?: boolean | ((input: unknown, options: object) => boolean | PromiseLike<boolean>)
  readonly execute?: (input: unknown, options: object) => unknown
  readonly toModelOutput?: (options: object) => ModelOutput | PromiseLike<ModelOutput>
}

/** `outputSchema` only gives types, and `_meta` is an MCP server's note to the app. */
const honoured = new Set(
  "type title metadata description inputSchema inputExamples needsApproval execute toModelOutput outputSchema _meta".split(
    " ",
  ),
)

/** A schema with no `validate` takes any arguments, as it does in the SDK. */
const described = ({ jsonSchema, validate }: SdkSchema): DescribedSchema<unknown> => {
  if (Predicate.isPromiseLike(jsonSchema)) throw new TypeError("inputSchema: await its JSON Schema first.")
  return {
    "~standard": {
      version: 1,
      vendor: "ai",
      jsonSchema: { input: () => jsonSchema, output: () => jsonSchema },
      validate: async (value) => {
        const result = (await validate?.(value)) ?? { success: true, value }
        return result.success ? { value: result.value } : { issues: [{ message: describeThrown(result.error) }] }
      },
    },
  }
}

const schemaOf = (given: Settings["inputSchema"]): AnySchema<unknown> => {
  if (Predicate.hasProperty(given, Symbol.for("vercel.ai.schema"))) return described(given as SdkSchema)
  if (!("~standard" in given) && typeof given === "function") return schemaOf((given as () => SdkSchema)())
  const schema = given as DescribedSchema<unknown>
  if (schema["~standard"]?.jsonSchema) return schema
  throw new TypeError("inputSchema: it has no JSON Schema. Wrap it in the AI SDK's zodSchema() or jsonSchema().")
}

const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  Predicate.hasProperty(value, Symbol.asyncIterator)

const read = ({ type, value, reason }: ModelOutput): Effect.Effect<ToolResult, string> => {
  if (type === "execution-denied") return Effect.fail(reason ?? "The call was denied.")
  if (type.startsWith("error-")) return Effect.fail(plainResult(value).output)
  return Effect.succeed(type === "content" && Array.isArray(value) ? partsResult(value) : plainResult(value))
}

const run = Effect.fnUntraced(function* (tool: Settings, input: unknown, { id: toolCallId, note }: ToolContext) {
  const { title, metadata: toolMetadata } = tool
  // One signal for the whole call, since a generator goes on after `execute` has returned.
  const stop = new AbortController()
  const options = withoutMessages({ toolCallId, abortSignal: stop.signal })
  const stoppable = <A, E>(work: Effect.Effect<A, E>) => Effect.onInterrupt(work, () => Effect.sync(() => stop.abort()))
  const attempt = <A>(work: () => A | PromiseLike<A>) =>
    stoppable(Effect.tryPromise({ try: async () => work(), catch: (thrown) => thrown }))
  let output: unknown = yield* attempt(() => tool.execute?.(input, options))
  if (isAsyncIterable(output)) {
    const previews = output[Symbol.asyncIterator]()
    // Not awaited: a generator that ignores its signal must not hold up an abort.
    stop.signal.addEventListener("abort", () => void Promise.resolve(previews.return?.()).catch(() => {}))
    output = undefined
    for (let step = yield* attempt(() => previews.next()); !step.done; step = yield* attempt(() => previews.next())) {
      output = step.value
      yield* stoppable(note({ metadata: { preview: output } }))
    }
  }
  const shown = yield* attempt(() => tool.toModelOutput?.({ toolCallId, input, output }))
  const result = shown ? yield* read(shown) : plainResult(output)
  const metadata = { ...(shown && { pageOutput: output }), ...(toolMetadata && { toolMetadata }) }
  return { ...result, title, ...(Object.keys(metadata).length > 0 && { metadata }) }
})

/** Throws for a setting that cannot be honoured, which the message begins with. */
export const fromAiSdkTool = (name: string, given: AiSdkTool): Tool => {
  const tool = given as Settings
  if (tool.type?.startsWith("provider"))
    throw new TypeError("type: a provider's own tool goes in the providerTools of aiSdkModel().")
  const [unknown] = Object.entries(tool).find(([key, value]) => !honoured.has(key) && (value ?? false) !== false) ?? []
  if (unknown) throw new TypeError(`${unknown}: keelson cannot honour this setting.`)
  const { description = "", inputExamples = [], needsApproval, execute } = tool
  if (typeof description !== "string") throw new TypeError("description: it must be text.")
  return Tool.make({
    name,
    description: [description, ...inputExamples.map(({ input }) => `Example: ${JSON.stringify(input)}`)].join("\n"),
    input: schemaOf(tool.inputSchema),
    parallel: true,
    answeredBy: "user",
    approval:
      typeof needsApproval === "function"
        ? async (input, { id }) => needsApproval(input, withoutMessages({ toolCallId: id }))
        : needsApproval,
    ...(execute && { run: (input, context) => run(tool, input, context) }),
  })
}
