/** Programs that run other commands, and how to find those commands in their arguments. */

export interface Argument {
  /** With quotes and escapes removed. */
  readonly value: string
  /** As a rule sees it. */
  readonly text: string
  /** False if it is only known when the line runs. */
  readonly literal: boolean
}

export interface Wrapped {
  readonly commands?: ReadonlyArray<ReadonlyArray<Argument>>
  readonly scripts?: ReadonlyArray<string>
  readonly unsure?: boolean
  /** What it runs may start in another folder. */
  readonly moves?: boolean
}

type Unwrap = (args: ReadonlyArray<Argument>) => Wrapped

const computed = ({ literal }: Argument) => !literal
const joined = (args: ReadonlyArray<Argument>) => args.map(({ value }) => value).join(" ")
const tails = (args: ReadonlyArray<Argument>) => args.slice(0, 8).map((_, index) => args.slice(index))

/** With options that are not understood, the command could begin at any of them. */
const opaque: Unwrap = (args) => ({
  unsure: true,
  commands: tails(args).filter(([first]) => !first?.value.startsWith("-")),
  scripts: args.map(({ value }) => value).filter((value) => /\s/.test(value)),
})

/** A program of the form `name [options] [operands] command…`. `valued` options take the next word. */
const prefix =
  (syntax: { readonly flags?: RegExp; readonly valued?: RegExp; readonly operands?: number }): Unwrap =>
  (args) => {
    let index = 0
    for (let word = args[0]; word && /^(-|\w+=)/.test(word.value); word = args[index]) {
      index++
      if (word.value === "--") break
      if (syntax.valued?.test(word.value)) index++
      else if (word.value.startsWith("-") && !syntax.flags?.test(word.value)) return opaque(args)
    }
    index += syntax.operands ?? 0
    return { commands: [args.slice(index)], unsure: args.slice(0, index).some(computed) }
  }

const filledIn = (args: ReadonlyArray<Argument>, placeholder: string) =>
  args.map((word) => (word.value.includes(placeholder) ? { ...word, literal: false } : word))

const xargsOptions = prefix({ flags: /^-([0rtx]+|[nPLsdI].+|-null|-no-run-if-empty)$/, valued: /^-[nPLsdIaE]$/ })

const xargs: Unwrap = (args) => {
  const at = args.findIndex(({ value }) => value.startsWith("-I"))
  const placeholder = args[at]?.value.slice(2) || args[at + 1]?.value || "{}"
  const supplied = (command: ReadonlyArray<Argument>) =>
    at < 0 ? [...command, { value: "", text: "", literal: false }] : filledIn(command, placeholder)
  const { commands = [], ...rest } = xargsOptions(args)
  return { ...rest, commands: commands.filter((command) => command.length > 0).map(supplied) }
}

const find: Unwrap = (args) => {
  const actionAt = (start: number) => {
    const rest = args.slice(start + 1)
    const end = rest.findIndex(({ value }, at) => value === ";" || (value === "+" && rest[at - 1]?.value === "{}"))
    return filledIn(end < 0 ? rest : rest.slice(0, end), "{}")
  }
  return {
    commands: args.flatMap(({ value }, at) => (/^-(exec|ok)(dir)?$/.test(value) ? [actionAt(at)] : [])),
    moves: args.some(({ value }) => /^-(exec|ok)dir$/.test(value)),
    unsure: args.some(computed),
  }
}

/** A script in a file is a program like any other. One that comes from a stream cannot be seen. */
const scriptFile: Unwrap = ([file]) => ({ unsure: !file?.literal || /^-|(^|\/)(dev|proc)\//.test(file.value) })

const shell: Unwrap = (args) => {
  let index = 0
  let inline = false
  for (let word = args[0]; word && /^[-+]/.test(word.value); word = args[index]) {
    if (!/^(-[celuvxn]*o?|--(login|norc|noprofile|posix))$/.test(word.value)) return opaque(args)
    inline ||= /^-\w*c/.test(word.value)
    index += /^-\w*o$/.test(word.value) ? 2 : 1
  }
  const unsure = args.slice(0, index + 1).some(computed)
  if (inline) return { scripts: [args[index]?.value ?? ""], unsure }
  return unsure ? { unsure } : scriptFile(args.slice(index))
}

const commandOptions = prefix({ flags: /^-p$/ })
const trap: Unwrap = (args) => ({
  scripts: args
    .filter(({ value }) => !value.startsWith("-"))
    .slice(0, 1)
    .map(({ value }) => value),
  unsure: args.some(computed),
})

/** Bash evaluates a subscript in a variable's name, so `a[$(command)]` runs the command even in quotes. */
const takesNames: Unwrap = (args) => ({
  unsure: args.some(({ value, literal }) => !/^\w+\+?=(?!\()/.test(value) && (!literal || /[[(]/.test(value))),
})

const declares: Unwrap = (args) =>
  args.some(({ value }) => /^-\w*[inaA]/.test(value)) ? { unsure: true } : takesNames(args)

/** If the variable is already an array, its new value is expanded a second time. */
const redeclares: Unwrap = (args) => (args.some(({ value }) => /[$`]/.test(value)) ? { unsure: true } : declares(args))

const namesAfter =
  (option: RegExp): Unwrap =>
  (args) => {
    const at = args.findIndex(({ value }) => option.test(value))
    return at < 0 ? {} : takesNames(args.slice(at, at + 2))
  }

const table: ReadonlyArray<readonly [names: string, unwrap: Unwrap]> = [
  ["sh bash dash ash ksh zsh", shell],
  ["source .", scriptFile],
  ["eval", (args) => ({ scripts: [joined(args)], unsure: true })],
  ["trap", trap],
  ["command", (args) => (/^-[vV]$/.test(args[0]?.value ?? "") ? {} : commandOptions(args))],
  ["builtin nohup busybox toybox unbuffer", prefix({})],
  ["exec", prefix({ flags: /^-[cl]+$/, valued: /^-a$/ })],
  ["env", prefix({ flags: /^(-[i0]?|--ignore-environment|--unset=.*)$/, valued: /^(-u|--unset)$/ })],
  ["sudo doas", prefix({ flags: /^-[EHnSkb]+$/, valued: /^(-[ug]|--user|--group)$/ })],
  [
    "timeout",
    prefix({ flags: /^(-v|--foreground|--preserve-status|--(signal|kill-after)=.*)$/, valued: /^-[sk]$/, operands: 1 }),
  ],
  ["nice", prefix({ flags: /^-n?-?\d+$/, valued: /^-n$/ })],
  ["ionice", prefix({ flags: /^-([cn]\d|t)$/, valued: /^-[cn]$/ })],
  ["stdbuf", prefix({ flags: /^-[ioe].+$/, valued: /^-[ioe]$/ })],
  ["setsid", prefix({ flags: /^-[cfw]+$/ })],
  ["time", prefix({ flags: /^-[pvl]$/, valued: /^-f$/ })],
  ["xargs", xargs],
  ["find", find],
  ["su runuser sg pkexec chroot unshare nsenter setpriv prlimit taskset chrt flock watch parallel script", opaque],
  ["strace ltrace valgrind fakeroot caffeinate systemd-run xvfb-run fish csh tcsh", opaque],
  ["let alias hash enable fc compgen complete bind mapfile readarray", () => ({ unsure: true })],
  ["declare typeset local", redeclares],
  ["export readonly", declares],
  ["read unset getopts", takesNames],
  ["test [", namesAfter(/^-v$/)],
  ["printf", (args) => (args[0]?.literal === false ? { unsure: true } : namesAfter(/^-v/)(args))],
  ["wait", namesAfter(/^-\w*p/)],
]

export const wrappers: ReadonlyMap<string, Unwrap> = new Map(
  table.flatMap(([names, unwrap]) => names.split(" ").map((name) => [name, unwrap] as const)),
)
