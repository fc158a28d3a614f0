/** The `question` tool. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { defineTool, text } from "./define.js"

const Question = Schema.Struct({
  question: text("The whole question"),
  header: text("A label of a few words"),
  options: Schema.Array(Schema.Struct({ label: text("A few words"), description: text("What choosing it means") })),
  multiple: Schema.optionalKey(Schema.Boolean.annotate({ description: "Several options may be chosen" })),
})

export const question = defineTool({
  name: "question",
  description:
    "Ask the user, and wait for the answers. Use it for a choice that only they can make. Put the option that you " +
    'recommend first. They can always type an answer of their own, so offer no "other".',
  input: Schema.Struct({ questions: Schema.Array(Question).check(Schema.isMinLength(1)) }),
  // Running again after a restart finds the same request, and waits on.
  repeatable: true,
  readOnly: true,
  run: ({ questions }, context) =>
    Effect.map(context.ask(questions), (answers) => ({
      title: `Asked ${questions.length} ${questions.length === 1 ? "question" : "questions"}`,
      output: questions
        .map(({ question }, index) => `${question}\nThe user answered: ${answers[index]?.join(", ") || "(nothing)"}`)
        .join("\n\n"),
      metadata: { answers },
    })),
})
