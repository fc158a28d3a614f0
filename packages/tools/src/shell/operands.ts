/** Common file commands, and which of their arguments are paths. */
import type { Argument } from "./wrappers.js"

export interface Operand {
  readonly word: Argument
  /** `shows` prints the content. `entry` acts on a symlink itself, and not on its target. */
  readonly use: "shows" | "entry" | "other"
  /** Whether the command may change it. */
  readonly changes?: boolean | undefined
}

interface Syntax {
  readonly use: Operand["use"]
  /** Whether it may change the operand, which by default it does not. */
  readonly changes?: (args: ReadonlyArray<Argument>, operand: Argument) => boolean
  /** The first operand is a pattern or a script, unless one of these options gives it. */
  readonly scriptOption?: RegExp
  /** Options whose next word is no path. */
  readonly valued?: RegExp
  /** Picks the paths, for a command whose other operands are not. */
  readonly pick?: (args: ReadonlyArray<Argument>) => ReadonlyArray<Argument>
}

const home: Argument = { value: "~", text: "~", literal: false }
const isOption = ({ value }: Argument) => value.startsWith("-")

const untilExpression = (args: ReadonlyArray<Argument>) => {
  const end = args.findIndex(({ value }) => /^(-(?![HLP]$)|[(!])/.test(value))
  return end < 0 ? args : args.slice(0, end)
}

const always = () => true
const given = (option: RegExp) => (args: ReadonlyArray<Argument>) => args.some(({ value }) => option.test(value))
/** An option may name another target, or take the last word for itself. */
const isTarget = (args: ReadonlyArray<Argument>, operand: Argument) =>
  operand === args.at(-1) || given(/^(--|-\w*t)/)(args) || args.slice(args.indexOf(operand)).some(isOption)

const table: ReadonlyArray<readonly [names: string, syntax: Syntax]> = [
  ["rm rmdir unlink mv", { use: "entry", changes: always }],
  ["cp", { use: "other", changes: isTarget }],
  ["ln install rsync mkdir touch truncate shred tee chmod chown chgrp", { use: "other", changes: always }],
  ["tar zip unzip gzip gunzip pushd", { use: "other", changes: always }],
  ["ls du stat file wc cmp md5sum sha256sum", { use: "other" }],
  ["tree", { use: "other", changes: given(/^-\w*o/) }],
  ["cat tac nl head tail less more diff strings od hexdump", { use: "shows" }],
  ["uniq xxd base64", { use: "shows", changes: (args) => args.filter((word) => !isOption(word)).length > 1 }],
  ["sort cut paste", { use: "shows", valued: /^-[dt]$/, changes: given(/^(-\w*o|--output(=|$))/) }],
  [
    "grep egrep fgrep rg",
    {
      use: "shows",
      scriptOption: /^(-[a-zA-Z]*[ef]$|--(regexp|file))/,
      valued: /^(-[a-zA-Z]*e|-[ABCmgt]|--(regexp|glob|type|include|exclude|exclude-dir))$/,
    },
  ],
  [
    "sed",
    {
      use: "shows",
      changes: given(/^(-[a-zA-Z]*i|--in-place)/),
      scriptOption: /^(-[a-zA-Z]*[ef]$|--(expression|file))/,
      valued: /^(-[a-zA-Z]*e|--expression)$/,
    },
  ],
  ["awk gawk jq", { use: "shows", changes: given(/inplace/), scriptOption: /^-f$/, valued: /^-[Fv]$/ }],
  // Whatever follows runs there.
  ["cd", { use: "other", changes: always, pick: (args) => (args.length === 0 ? [home] : args) }],
  ["find", { use: "other", changes: given(/^-(delete|exec|ok|fprint|fls)/), pick: untilExpression }],
  ["git make", { use: "other", changes: always, pick: (args) => args.filter((_, at) => args[at - 1]?.value === "-C") }],
  [
    "dd",
    {
      use: "other",
      changes: (_, { text }) => !text.startsWith("if="),
      pick: (args) => args.flatMap((word) => valueOf(word, /^[io]f=/)),
    },
  ],
]

const syntaxes = new Map(table.flatMap(([names, syntax]) => names.split(" ").map((name) => [name, syntax] as const)))

const valueOf = (word: Argument, option: RegExp): Array<Argument> =>
  option.test(word.value) ? [{ ...word, value: word.value.replace(option, "") }] : []

export const operandsOf = (name: string, all: ReadonlyArray<Argument>): ReadonlyArray<Operand> => {
  const syntax = syntaxes.get(name)
  if (!syntax) return []
  const { use, scriptOption, valued, pick, changes } = syntax
  // BSD's `sed -i ''` has an empty word that is no operand.
  const args = (pick?.(all) ?? all).filter(({ value }, at) => value !== "" || all[at - 1]?.value !== "-i")
  const plain = args.filter((word, at) => !isOption(word) && !valued?.test(args[at - 1]?.value ?? ""))
  const leadsWithScript = scriptOption && !args.some(({ value }) => scriptOption.test(value))
  const attached = args.flatMap((word) => valueOf(word, /^--(target-directory|directory|file|output)=/))
  return [...plain.slice(leadsWithScript ? 1 : 0), ...attached].map((word) => ({
    word,
    use,
    changes: changes?.(all, word),
  }))
}
