/** What permission rules rest on: finding every command in a line, and matching wildcards. */
import { expect, it } from "vitest"
import { matchesRule } from "../../packages/engine/src/domain/patterns.js"
import { surveyLine } from "../../packages/tools/src/shell/survey.js"
import { awkward, listOf, oneOf, property, textOf } from "./property.js"

const quoted = (script) => `'${script.replaceAll("'", `'\\''`)}'`

// oxfmt-ignore
const inPlace = [
  "true; @", "true && @", "ls | @", "true\n@", "( @\n)", "{ @\n}", "echo $( @\n)", 'echo "a $( @\n)"', "x=$( @\n)",
  "cat <( @\n)", "echo ${x:-$( @\n)}", "echo $(( $( @\n) ))", "if @\nthen :; fi", "while :; do @\ndone", "f() { @\n}",
  "for x in $( @\n); do :; done", "case x in x) @\n;; esac", "[[ -n $( @\n) ]]", "ls > $( @\n)", "cat <<< $( @\n)",
  "x=(a $( @\n))", "echo {a,$( @\n)}", "export x=$( @\n)", "case $( @\n) in x) ;; esac", "echo ${x/a/$( @\n)}",
]
// oxfmt-ignore
const asArgument = [
  "bash -c @", "sh -ec @", "eval @", "env A=1 sh -c @", "sudo -u a bash -lc @", "xargs -n1 sh -c @", "trap @ EXIT",
  "timeout 5 sh -c @", "find . -exec sh -c @ \\;", "nohup nice -n 1 sh -c @", "echo @ | sh", "bash <<< @", "command eval @",
]
const nestings = [
  ...inPlace.map((form) => (script) => form.split("@").join(script)),
  ...asArgument.map((form) => (script) => form.split("@").join(quoted(script))),
  (script) => `echo \`${script.replace(/[\\`$]/g, "\\$&")}\``,
  (script) => `cat <<END${script.length}\n$( ${script}\n)\nEND${script.length}\n:`,
]

property(
  "a command planted at any nesting is found, or the survey is unsure",
  {
    name: oneOf("planted", "'planted'", 'pla"nt"ed', "\\planted", "/bin/planted"),
    nest: listOf(oneOf(...nestings), 4),
  },
  ({ name, nest }) => {
    const line = nest.reduce((script, wrap) => wrap(script), `${name} x`)
    const { commands, unsure } = surveyLine(line)
    expect(unsure || commands.some((words) => words.join(" ") === "planted x"), line).toBe(true)
  },
)

property("quoted text is never taken for a command", { text: textOf([...awkward, "$(rm x)", ";"]) }, ({ text }) => {
  const { commands, unsure } = surveyLine(`echo ${quoted(text)}`)
  expect({ programs: commands.map(([program]) => program), unsure }).toEqual({ programs: ["echo"], unsure: false })
})

const fits = (pattern, text) => {
  const source = pattern.replaceAll(".", "\\.").replaceAll("?", ".").replaceAll("*", ".*")
  return new RegExp(`^${source}$`, "su").test(text)
}
const reference = (pattern, text) => fits(pattern, text) || (pattern.endsWith(" *") && fits(pattern.slice(0, -2), text))
const symbols = ["a", "*", "?", " ", ".", "\n", "😀"]

it("? stands for one whole character", () => {
  const fitting = ["?", "??", "*??"].filter((pattern) =>
    matchesRule({ permission: "*", pattern, action: "deny" }, "a", "😀"),
  )
  expect(fitting).toEqual(["?"])
})

property(
  "wildcards agree with a regular expression",
  { pattern: textOf(symbols, 5), text: textOf(symbols, 5) },
  (input) => {
    const { pattern, text } = input
    const rule = { permission: "bash", pattern, action: "allow" }
    for (const tried of [text, pattern.replaceAll("*", text), pattern.replaceAll("?", text)]) {
      expect(matchesRule(rule, "bash", tried), tried).toBe(reference(pattern, tried))
    }
  },
)
