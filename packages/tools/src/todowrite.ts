/** The `todowrite` tool. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Todo } from "keelson/protocol"
import { defineTool } from "./define.js"

export const todowrite = defineTool({
  name: "todowrite",
  description:
    "Replace the todo list for the current objective. Use it for work of three or more steps. Send the whole list " +
    "each time, keep one item in_progress, and mark each completed or cancelled as soon as it is.",
  input: Schema.Struct({ todos: Schema.Array(Todo).annotate({ description: "The whole list, in order" }) }),
  repeatable: true,
  run: ({ todos }, context) => {
    const open = todos.filter(({ status }) => status === "pending" || status === "in_progress").length
    return Effect.as(context.writeTodos(todos), {
      title: `${open} ${open === 1 ? "todo" : "todos"}`,
      output: JSON.stringify(todos),
      metadata: { todos },
    })
  },
})
