/** A scratch home and repository in which the real Codex talks to a fake model. */
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { peers } from "./peers.js"

const config = (baseURL: string, model: string) => `model = "${model}"
model_provider = "fake"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
tools.update_plan.enabled = true
features = { plugins = false, apps = false }

[model_providers.fake]
name = "fake"
base_url = "${baseURL}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`

/** Call it inside a test: the folders are removed when that ends. `baseURL` ends in `/v1`. */
export const codexHome = (baseURL: string, { model = "gpt-5.5" } = {}) => {
  // Codex will not set up its sandbox from a home in the system's temporary folder.
  const cache = join(peers(), ".cache")
  mkdirSync(cache, { recursive: true })
  const root = realpathSync(mkdtempSync(join(cache, "codex-")))
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }))
  const [home, repository] = [join(root, "home"), join(root, "repository")]
  const CODEX_HOME = join(home, ".codex")
  mkdirSync(CODEX_HOME, { recursive: true })
  writeFileSync(join(CODEX_HOME, "config.toml"), config(baseURL, model))
  const env = { PATH: process.env.PATH, HOME: home, CODEX_HOME, NO_BROWSER: "1" }
  execFileSync("git", ["init", "--quiet", repository], { env })
  return { codex: join(peers(), ".bin", "codex"), home, repository, env }
}
