import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"
import { fill } from "../../packages/host/src/templates/template.js"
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
  ["Fix $1.", "", "Fix $1."],
  ["Shipping is $5", "tell me what it all costs", "Shipping is $5\n\ntell me what it all costs"],
  ["$1 $2 $3", "a b c d", "a b c d"],
  ["Take $2", "a b", "Take b\n\na b"],
  ["\\$1, \\$1.00, \\$ARGUMENTS, \\\\$1, \\$x", "a", "$1, $1.00, $ARGUMENTS, \\\\a, \\$x"],
  ["Run `awk '$1 > 2' $1` or awk '{print $1}'", "a", "Run `awk '$1 > 2' a` or awk '{print $1}'"],
  ["```sh\ngh pr view $1 '$ARGUMENTS'\n```", "7", "```sh\ngh pr view 7 '7'\n```"],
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

it("counts from $0 where Claude Code would, and leaves a skill's code alone", () => {
  const code = '\n```sh\necho "$1" $0\n```'
  const dialect = { skill: true, mayCountFromZero: true }
  expect(fill(`From $0 to $1${code}`, "a b", dialect).text).toBe(`From a to b${code}`)
  expect(fill(`Fix $1${code}`, "a b", dialect).text).toBe(`Fix a b${code}`)
})

it.each([
  "```md\n!`date` @a.ts\n```",
  "~~~\n!`date`\n~~~",
  "````\n```\n!`date`\n```\n```!\ndate\n```\n````",
  "1. So:\n   ```\n   !`date`\n   ```",
  "Write `` !`date` `` there.",
  "```\n!`date`",
])("runs no example in %j", (text) => expect(fill(text, "")).toEqual({ text, shell: [], mentions: [] }))

it("runs a block that is marked to run, and a line after an example", () => {
  expect(fill("```!\ndate\npwd\n```\n```\n!`no`\n```\n!`ls`", "").shell).toEqual(["date\npwd", "ls"])
})

it.each([
  ["printf '<%s>' '$ARGUMENTS'", "<it's $(echo;run)>"],
  ["printf '<%s>' $ARGUMENTS[1] \"$ARGUMENTS[0]\" 'x $ARGUMENTS[1]' '$1'", "<$(echo;run)><it's><x $(echo;run)><it's>"],
  ["printf %s \"'$1' $(printf %s '$ARGUMENTS[0]')\"", "'it's' it's"],
  ["echo a b | awk '{printf $2}'", "b"],
  ["sh -c 'printf %s \"$ARGUMENTS\"'", "it's $(echo;run)"],
])("keeps arguments as text in %s", (line, output) => {
  const [filled] = fill(`!\`${line}\``, "it's $(echo;run)").shell
  expect(execFileSync("bash", ["-c", filled], { encoding: "utf8" })).toBe(output)
})
