/** A throwaway home folder and repository to load a configuration from. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { Effect } from "effect"
import { onTestFinished } from "vitest"
import { loadConfig } from "../../packages/host/src/load-config.js"

type Files = Record<string, string | Uint8Array | object>

/** File names are relative to the repository, whose parent is the home folder. */
export const scratch = (files: Files, variables: Record<string, string> = {}, within = ".") => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "keelson-config-")))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const repo = join(home, "repo")
  const directory = join(repo, within)
  for (const folder of [join(repo, ".git"), directory]) mkdirSync(folder, { recursive: true })
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(repo, name)), { recursive: true })
    const raw = typeof content === "string" || content instanceof Uint8Array
    writeFileSync(join(repo, name), raw ? content : JSON.stringify(content, null, 2))
  }
  const env = { HOME: home, KEELSON_TRUST_PROJECT: "1", ...variables }
  const loading = loadConfig({ directory, env })
  return {
    home,
    directory,
    env,
    load: () => Effect.runPromise(loading),
    refusal: async () => (await Effect.runPromise(Effect.flip(loading))).message.replace(`${repo}/`, ""),
  }
}

export const load = (...args: Parameters<typeof scratch>) => scratch(...args).load()
export const refusal = (...args: Parameters<typeof scratch>) => scratch(...args).refusal()

export const local = { options: { baseURL: "http://127.0.0.1:9/v1" }, models: { main: {} } }
