/** The `skill` tool: instructions that the model reads only when it needs them. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Tool } from "keelson/engine"
import { defineTool, refusal, text } from "./define.js"

export interface Skill {
  readonly name: string
  /** When to use it. Every request carries this. */
  readonly description: string
  readonly instructions: string
}

export const skillTool = (skills: ReadonlyArray<Skill>): Tool =>
  defineTool({
    name: "skill",
    description: [
      "Load a skill: instructions for one kind of task. When a task fits one of these, load it before you begin.",
      ...skills.map(({ name, description }) => `- ${name}: ${description.replaceAll(/\s+/g, " ")}`),
    ].join("\n"),
    input: Schema.Struct({ name: text("The skill's name") }),
    repeatable: true,
    readOnly: true,
    parallel: true,
    access: ({ name }) => Effect.succeed([{ permission: "skill", patterns: [name] }]),
    run: ({ name }) => {
      const skill = skills.find((candidate) => candidate.name === name)
      return skill
        ? Effect.succeed({ title: name, output: skill.instructions })
        : refusal(`There is no skill "${name}". The skills are: ${skills.map((known) => known.name).join(", ")}.`)
    },
  })
