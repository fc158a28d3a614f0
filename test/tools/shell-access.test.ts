import { expect, it } from "vitest"
import { workspace } from "./workspace.js"

const shell = async (command) =>
  (await workspace().access("bash", { command })).find(({ permission }) => permission === "bash")!

it.each([
  "echo hi; rm x",
  "a && b || rm x",
  "a | rm x &",
  "a\nrm x",
  "(rm x)",
  "{ rm x; }",
  "! rm x",
  "time rm x",
  "echo $(rm x)",
  'echo "`rm x`"',
  "echo `echo \\`rm x\\``",
  "cat <(rm x)",
  "a > >(rm x)",
  "cat <<E\n$(rm x)\nE",
  "cat <<< $(rm x)",
  "a=$(rm x)",
  "a=(1 $(rm x))",
  "export a=$(rm x)",
  "cat < $(rm x)",
  "echo ${a:-$(rm x)}",
  "echo ${a/b/$(rm x)}",
  "echo {a,$(rm x)}",
  "[[ -n $(rm x) ]]",
  "if a; then b; else rm x; fi",
  "f() { rm x; }",
  "for a in $(rm x); do b; done",
  "case a in $(rm x)) b;; esac",
  "coproc rm x",
  "A=1 rm x",
  ">/dev/null rm x",
  "\\rm x",
  "'r'm \"x\"",
  "$'\\x72m' x",
  "r\\\nm x",
  "/bin/rm x",
  "rm\t x",
  "bash -c 'rm x'",
  "sh -ec 'a; rm x'",
  "bash -o pipefail -c 'rm x'",
  "env -i A=1 rm x",
  "sudo -u root rm x",
  "timeout -s KILL 5 rm x",
  "nice -n 5 nohup rm x",
  "command rm x",
  "exec rm x",
  "xargs -n 1 rm x",
  "find . -exec a {} + -exec rm x \\;",
  "/usr/bin/env bash -c 'sudo rm x'",
  "trap 'rm x' EXIT",
])("finds the command in %j", async (command) => {
  expect(await shell(command)).toMatchObject({ patterns: expect.arrayContaining(["rm x"]), unsure: false })
})

it.each(
  [
    "echo 'open",
    "echo $(if)",
    "$cmd x",
    "$(echo rm) x",
    "r? x",
    "{rm,x}",
    "eval a",
    "echo a | sh",
    "bash -s",
    'bash -c "$a"',
    ". /dev/stdin",
    "source <(a)",
    "env -S 'rm x'",
    "timeout $a x",
    "xargs env",
    "xargs -I% sh -c %",
    "find . -exec {} \\;",
    "echo $((a))",
    "echo $[a]",
    "((a))",
    "[[ $a -eq 1 ]]",
    "echo ${a[b]}",
    "echo ${a:b}",
    "echo ${!a}",
    "echo ${a@P}",
    "let a",
    "printf -v 'a[$(b)]' c",
    "read 'a[$(b)]'",
    "declare -i a",
    "test -v 'a[$(b)]'",
    "PS4='$(a)'",
    "env BASH_ENV=a bash b",
    "alias a=b",
    "declare 'a=($(b))'",
    'declare a="$b"',
    "cat <<E\n${a:-'$(b)'}\nE",
    `find ${"-exec ".repeat(20_000)}`,
    "$(".repeat(500),
    `${"watch ".repeat(20_000)}a`,
  ].map((command) => [command.slice(0, 40), command]),
)("is unsure of %j", async (_, command) => {
  expect((await shell(command)).unsure).toBe(true)
})

it.each([
  ["git status -s | head", ["git status -s", "head"], ["git status *", "head *"]],
  ["npm run test -- a 2>&1", ["npm run test -- a"], ["npm run test *"]],
  ["git -C a status", ["git -C a status"], ["git -C a status"]],
  ["echo 'a; rm x' $((1+2)) # rm y", ["echo 'a; rm x' $((1+2))"], ["echo *"]],
  ["cat <<'E'\n$(rm x)\nE", ["cat"], ["cat *"]],
  ["PATH=. ls", ["PATH=. ls", "ls"], ["PATH=. ls", "ls *"]],
  ["[ -f a ] && ./run.sh", ["[ -f a ]", "./run.sh"], ["[ -f a ]", "./run.sh *"]],
  ["rm *.log", ["rm *.log"], []],
])("asks for no more than %j does", async (command, patterns, always) => {
  expect(await shell(command)).toEqual({
    permission: "bash",
    patterns,
    always,
    unsure: false,
    metadata: { command, cwd: expect.any(String), workdir: expect.any(String) },
  })
})

it.each([
  ["a > /dev/null 2>&1 < in", []],
  ["a >> out", ["edit out"]],
  ["{ a; } &> out", ["edit out"]],
  ["sh -c 'a >& out'", ["edit out"]],
  ["a > ../out", ["external_directory /*", "edit /out"]],
  ["cd .. && a > out", ["external_directory /*", "edit out", "edit /out"]],
  ["a > $out", ["external_directory $out?", "edit $out?"]],
  ["cd $b; a > out", ["external_directory out?", "edit out?"]],
])("treats the redirections of %j as edits", async (command, expected) => {
  const w = workspace()
  const files = (await w.access("bash", { command })).filter(({ permission }) => permission !== "bash")
  const shown = files.map(({ permission, patterns, unsure }) => `${permission} ${patterns[0]}${unsure ? "?" : ""}`)
  expect(shown.map((line) => line.replace(w.base, ""))).toEqual(expected)
})

it("gives up on a long text that is nested many times, but not on the same text nested once", async () => {
  const nested = (levels) => `${"echo $(".repeat(levels)}echo ${"a".repeat(50_000)}${")".repeat(levels)}`
  expect((await shell(nested(1))).unsure).toBe(false)
  expect((await shell(nested(5))).unsure).toBe(true)
  expect((await shell(`echo ${"$(".repeat(60_000)}`)).unsure).toBe(true)
})

it.each([
  ["rm -rf ../a ../b", ["external_directory /*"]],
  ["sudo cp a --target-directory=../other", ["external_directory /other/*"]],
  ["cat ../other/*.txt", ["external_directory /other/*"]],
  ["wc < ../a", ["external_directory /*"]],
  ["cd ../other", ["external_directory /other/*"]],
  ["(cd sub); rm ../a", ["external_directory /*"]],
  ["cd missing; rm ../other/a", ["external_directory /other/*"]],
  ["git -C ../other status", ["external_directory /other/*"]],
  ["dd if=/dev/zero of=../a", ["external_directory /*"]],
  ["cat .env", ["read .env"]],
  ["cd sub && cat ../a && cd ..", []],
  ["grep -A 2 /api/ a | sed -n /x/p | cut -d / -f 1", []],
  ["find . -path /x; echo /etc; rm $file; cat /dev/null", []],
])("judges the paths in %j", async (command, expected) => {
  const w = workspace({ "sub/a": "", "../other/a": "" })
  const files = (await w.access("bash", { command })).filter(({ permission }) => permission !== "bash")
  expect(files.map(({ permission, patterns }) => `${permission} ${patterns[0]}`.replace(w.base, ""))).toEqual(expected)
})

it.each(["rm ~/a", 'rm "$HOME/a"', "cd && ls"])("knows that %j reaches the home folder", async (command) => {
  expect((await workspace().access("bash", { command }))[0].permission).toBe("external_directory")
})
