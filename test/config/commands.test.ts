import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"
import { fill } from "../../packages/host/src/project/template.js"
import { load } from "./scratch.js"

const skill = (description, more = "") => `---\ndescription: ${description}\n${more}---\nDo it well.`

it("finds commands and skills in the usual folders, and the nearer wins", async () => {
  const { commands, warnings } = await load({
    "../.claude/commands/a.md": "user",
    "../.config/opencode/command/b.md": "user",
    "../.config/keelson/keelson.json": { command: { c: { template: "user" } } },
    "../.agents/skills/s/SKILL.md": skill("user"),
    "../.claude/skills/t/SKILL.md": skill("user"),
    "opencode.json": { commands: { b: { template: "project" } } },
    ".claude/commands/c.md": "project",
    ".opencode/commands/team/d.md": "project",
    ".opencode/skill/s/SKILL.md": skill("project", "name: s\nlicense: MIT\n"),
    ".opencode/skill/s/notes.md": "No skill.",
  })
  const found = commands.map(
    ({ source, name, description, template }) => `${source} ${name} ${description ?? template}`,
  )
  expect(found.toSorted()).toEqual([
    "command a user",
    "command b project",
    "command c project",
    "command team/d project",
    "skill s project",
    "skill t user",
  ])
  expect(warnings).toEqual([])
})

it("reads a file as Windows saves it, with a hint that is no YAML", async () => {
  const text =
    "\uFEFF---\r\ndescription: Use when: asked\r\nargument-hint: [file] [line]\r\nagent:\r\n---\r\nOne\r\nTwo\r\n"
  expect((await load({ ".claude/commands/a.md": text })).commands).toMatchObject([
    { description: "Use when: asked", hint: "[file] [line]", template: "One\nTwo", agent: undefined },
  ])
})

it.each([
  ["commands/a.md", "---\nallowed-tools: Read\n---\nx", "a.md:2: allowed-tools: has no effect", 1],
  ["commands/a.md", "---\nmodel: sonnet\n---\nx", "a.md:2: model: has no effect", 1],
  ["commands/a.md", "---\nsubtask: maybe\n---\nx", "a.md:2: subtask: expected boolean", 0],
  ["commands/a.md", "---\ndescription: x\n", "no closing --- line; it is left out", 0],
  ["commands/a.md", "---\ndescription: x\n---\n", "has no text", 0],
  ["commands/a b.md", "x", "is one word", 0],
  ["skills/s/SKILL.md", "x", "the model is not offered this skill", 1],
])("warns of %s holding %j, and still starts", async (file, text, warning, kept) => {
  const { commands, warnings } = await load({ [`.claude/${file}`]: text })
  expect([commands.length, warnings]).toEqual([kept, [expect.stringContaining(warning)]])
})

it.each([
  ["Review $ARGUMENTS.", " a b ", "Review a b."],
  ["$1 then $2", '"a b" c d', "a b then c d"],
  ["$ARGUMENTS[1] $1", "a b", "b a b"],
  ["Say $1 $2", "don't won't", "Say don't won't"],
  ["It costs $1.50 or $100.", "why", "It costs $1.50 or $100.\n\nwhy"],
  ["Fix $1.", "", "Fix ."],
  ["Say $ARGUMENTS $1", "$1 $& $ARGUMENTS", "Say $1 $& $ARGUMENTS $1 $& $ARGUMENTS"],
])("fills %j with %j", (template, given, text) => expect(fill(template, given).text).toBe(text))

it("takes files and shell lines from the template alone", () => {
  expect(fill("See @a.ts, me@b.c and (!`git status`). Run `x`!`y` $ARGUMENTS", "@c.ts !`date`")).toMatchObject({
    mentions: ["a.ts"],
    shell: ["git status"],
  })
})

it("gives a shell line its arguments as values", () => {
  const given = "it's $(echo run); `echo run`"
  const [line] = fill('!`printf "%s|" "$ARGUMENTS" $1`', given).shell
  expect(execFileSync("bash", ["-c", line], { encoding: "utf8" })).toBe(`${given}|it's|`)
})
