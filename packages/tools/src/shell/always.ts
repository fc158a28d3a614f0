/** What a person's "always" should allow after seeing one command. */
import { posix } from "node:path"
import { wrappers } from "./wrappers.js"

/** How many leading words name the action. The first match wins; 0 allows only the very same command. */
const prefixLengths: ReadonlyArray<readonly [command: RegExp, words: number]> = [
  [/^(rm|dd|chmod|chown|kill|pkill|killall|ssh|\w+\+?=\S*)( |$)/, 0],
  [
    /^((npm|pnpm|yarn|bun|deno|uv|poetry|bundle) (run|exec|x|dlx|task)|docker compose|git (stash|remote|worktree)|gh|aws|gcloud|az) /,
    3,
  ],
  [/^python[\d.]* -m /, 3],
  [
    /^(git|npm|npx|pnpm|yarn|bunx?|deno|cargo|go|make|just|docker|podman|kubectl|helm|terraform|mvn|gradle|dotnet)( |$)/,
    2,
  ],
  [/^(pip3?|uvx?|poetry|bundle|gem|brew|apt|apt-get|systemctl|node|python[\d.]*|ruby|perl|php)( |$)/, 2],
]

export const alwaysFor = (words: ReadonlyArray<string>): ReadonlyArray<string> => {
  const [program = "", ...args] = words
  const name = program.includes("=") ? program : posix.basename(program)
  const line = [name, ...args].join(" ")
  const length = wrappers.has(name) ? 0 : (prefixLengths.find(([command]) => command.test(line))?.[1] ?? 1)
  const prefix = words.slice(0, length)
  const widens = length > 0 && prefix.length === length && (length === 1 || !prefix.at(-1)?.startsWith("-"))
  const kept = (widens ? prefix : words).join(" ")
  // A rule would read these as wildcards, and allow more than the person saw.
  if (/[*?]/.test(kept)) return []
  return [widens ? `${kept} *` : kept]
}
