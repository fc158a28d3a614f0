/** Common file commands, and which of their arguments are paths. */
import type { Argument } from "./wrappers.js"

export interface Operand {
  readonly word: Argument
  /** `shows` prints the content. `entry` acts on a symlink itself, and not on its target. */
  readonly use: "shows" | "entry" | "other"
}

interface Syntax {
  readonly use: Operand["use"]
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

const table: ReadonlyArray<readonly [names: string, syntax: Syntax]> = [
  ["rm rmdir unlink mv", { use: "entry" }],
  ["cp ln install rsync mkdir touch truncate shred tee chmod chown chgrp", { use: "other" }],
  ["ls tree du stat file wc cmp tar zip unzip gzip gunzip md5sum sha256sum pushd", { use: "other" }],
  ["cat tac nl head tail less more diff uniq strings xxd od hexdump base64", { use: "shows" }],
  ["sort cut paste", { use: "shows", valued: /^-[dt]$/ }],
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
    { use: "shows", scriptOption: /^(-[a-zA-Z]*[ef]$|--(expression|file))/, valued: /^(-[a-zA-Z]*e|--expression)$/ },
  ],
  ["awk gawk jq", { use: "shows", scriptOption: /^-f$/, valued: /^-[Fv]$/ }],
  ["cd", { use: "other", pick: (args) => (args.length === 0 ? [home] : args) }],
  ["find", { use: "other", pick: untilExpression }],
  ["git make", { use: "other", pick: (args) => args.filter((_, at) => args[at - 1]?.value === "-C") }],
  ["dd", { use: "other", pick: (args) => args.flatMap((word) => valueOf(word, /^[io]f=/)) }],
]

const syntaxes = new Map(table.flatMap(([names, syntax]) => names.split(" ").map((name) => [name, syntax] as const)))

const valueOf = (word: Argument, option: RegExp): Array<Argument> =>
  option.test(word.value) ? [{ ...word, value: word.value.replace(option, "") }] : []

export const operandsOf = (name: string, all: ReadonlyArray<Argument>): ReadonlyArray<Operand> => {
  const syntax = syntaxes.get(name)
  if (!syntax) return []
  const { use, scriptOption, valued, pick } = syntax
  // BSD's `sed -i ''` has an empty word that is no operand.
  const args = (pick?.(all) ?? all).filter(({ value }, at) => value !== "" || all[at - 1]?.value !== "-i")
  const plain = args.filter((word, at) => !isOption(word) && !valued?.test(args[at - 1]?.value ?? ""))
  const leadsWithScript = scriptOption && !args.some(({ value }) => scriptOption.test(value))
  const attached = args.flatMap((word) => valueOf(word, /^--(target-directory|directory|file|output)=/))
  return [...plain.slice(leadsWithScript ? 1 : 0), ...attached].map((word) => ({ word, use }))
}
