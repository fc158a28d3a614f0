import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { tool } from "keelson/promise"
import { z } from "zod"

const site = { id: "call", sessionID: "ses_1", directory: "/project" }
const call = (made, input) => Effect.flatMap(made.prepare(input, site), (prepared) => prepared.run(site))
const doing = (run) => tool({ name: "t", description: "", input: z.object({}), run })

it.effect.each([
  ["zod", z.object({ city: z.string() })],
  ["Effect", Schema.Struct({ city: Schema.String })],
])("an input in %s is described and checked", ([, input]) =>
  Effect.gen(function* () {
    const weather = tool({
      name: "weather",
      description: "Looks out.",
      input,
      run: async ({ city }, { directory }) => `${city} ${directory}`,
    })
    expect(weather.parameters).toMatchObject({
      type: "object",
      properties: { city: { type: "string" } },
      required: ["city"],
    })
    expect(yield* call(weather, { city: "Oslo" })).toEqual({ output: "Oslo /project" })
    expect((yield* Effect.flip(call(weather, { city: 1 }))).message).toMatch(/Invalid arguments for weather.*city/s)
  }),
)

it.effect("run gets the parsed input, with its defaults", () =>
  Effect.gen(function* () {
    const made = tool({
      name: "t",
      description: "",
      input: z.object({ n: z.number().default(2) }),
      run: ({ n }) => n * 2,
    })
    expect(yield* call(made, {})).toEqual({ output: "4" })
  }),
)

it.effect.each([
  [
    { output: "a", title: "b" },
    { output: "a", title: "b" },
  ],
  [{ output: "a", exitCode: 1 }, { output: '{"output":"a","exitCode":1}' }],
  [undefined, { output: "Done." }],
])("the value %j becomes the result %j", ([value, result]) =>
  Effect.gen(function* () {
    expect(
      yield* call(
        doing(async () => value),
        {},
      ),
    ).toEqual(result)
  }),
)

it.effect("what run throws is the call's error", () =>
  Effect.gen(function* () {
    const broken = doing(() => {
      throw new Error("no signal")
    })
    expect(yield* Effect.flip(call(broken, {}))).toMatchObject({ _tag: "ToolError", message: "no signal" })
  }),
)

it("an input that cannot be shown to a model is refused at once", () => {
  expect(() => tool({ name: "t", description: "", input: { type: "object" }, run() {} })).toThrow("Standard Schema")
  expect(() => tool({ name: "t", description: "", input: z.string(), run() {} })).toThrow("must be an object")
})
