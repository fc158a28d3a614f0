/** Makes a tool from a schema and an async function. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "effect/StandardSchema"
import { type CallSite, Tool, type ToolContext, ToolError, type ToolResult } from "keelson/engine"

/** A Standard Schema that can also describe itself as JSON Schema, as zod 4's can. */
export type DescribedSchema<Input> = StandardSchemaV1<unknown, Input> & StandardJSONSchemaV1<unknown, Input>

export interface ToolCall extends CallSite {
  /** Fires when the call is aborted or redirected, or the engine closes. */
  readonly signal: AbortSignal
}

export interface ToolOptions<Input> extends Pick<
  Tool,
  "name" | "description" | "repeatable" | "readOnly" | "parallel" | "permission"
> {
  readonly input: Schema.Decoder<Input> | DescribedSchema<Input>
  /** Gives text, a `ToolResult`, or any other value, which the model reads as JSON. What it throws is the call's error. */
  run(input: Input, call: ToolCall): unknown
}

const resultKeys = new Set(["output", "title", "metadata", "attachments"])

const isToolResult = (value: unknown): value is ToolResult =>
  typeof value === "object" &&
  value !== null &&
  "output" in value &&
  typeof value.output === "string" &&
  Object.keys(value).every((key) => resultKeys.has(key))

const toResult = (value: unknown): string | ToolResult =>
  typeof value === "string" || isToolResult(value) ? value : (JSON.stringify(value) ?? "Done.")

const toToolError = (thrown: unknown) =>
  new ToolError({ message: thrown instanceof Error ? thrown.message : String(thrown) })

const describeIssue = ({ message, path = [] }: StandardSchemaV1.Issue): string => {
  const field = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".")
  return field === "" ? message : `${field}: ${message}`
}

const validate = <Input>(name: string, schema: DescribedSchema<Input>, raw: unknown) =>
  Effect.tryPromise({
    try: async () => {
      const result = await schema["~standard"].validate(raw)
      if (result.issues === undefined) return result.value
      throw new Error(`Invalid arguments for ${name}: ${result.issues.map(describeIssue).join("; ")}`)
    },
    catch: toToolError,
  })

const parametersOf = (name: string, schema: DescribedSchema<unknown>): Tool["parameters"] => {
  // Callers in JavaScript, or on zod 3, get here with no help from the types.
  const describer = schema?.["~standard"]?.jsonSchema
  if (describer === undefined) {
    throw new TypeError(
      `The input of the tool ${name} must be an Effect Schema, or a Standard Schema with JSON Schema.`,
    )
  }
  const { $schema: _, ...parameters } = describer.input({ target: "draft-2020-12" })
  if ((parameters.type ?? "object") !== "object")
    throw new TypeError(`The input of the tool ${name} must be an object.`)
  return { type: "object", ...parameters }
}

const isEffectSchema = <Input>(input: ToolOptions<Input>["input"]): input is Schema.Decoder<Input> =>
  Schema.isSchema(input)

export const tool = <Input>(options: ToolOptions<Input>): Tool => {
  const { name, input: schema } = options
  const run = (input: Input, { id, sessionID, directory }: ToolContext) =>
    Effect.tryPromise({
      try: async (signal) => toResult(await options.run(input, { id, sessionID, directory, signal })),
      catch: toToolError,
    })
  if (isEffectSchema(schema)) return Tool.make({ ...options, input: schema, run })

  const parameters = parametersOf(name, schema)
  const { description, repeatable, readOnly, parallel, permission } = options
  const bound = (input: Input) =>
    Tool.make({ ...options, input: Schema.Unknown, parameters, run: (_, context) => run(input, context) })
  const prepare: Tool["prepare"] = (raw, call) =>
    Effect.flatMap(validate(name, schema, raw), (input) => bound(input).prepare(raw, call))
  return { name, description, parameters, repeatable, readOnly, parallel, permission, prepare }
}
