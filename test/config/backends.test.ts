import { expect, it } from "vitest"
import { redacted } from "../../packages/host/src/config/redacted.js"
import { load, refusal } from "./scratch.js"

it.each([
  [{ command: ["a"] }, "type"],
  [{ type: "acp" }, "command"],
  [{ type: "codex", command: [] }, "command"],
  [{ type: "acp", endpoint: "http://127.0.0.1:9" }, "endpoint"],
  [{ type: "acp", endpoint: "ws://127.0.0.1:9", command: ["a"] }, "command"],
  [{ type: "acp", command: ["a"], sandbox: "read-only" }, "sandbox"],
])("the backend %j is refused for its %s", async (backend, field) => {
  expect(await refusal({ "keelson.json": { agent: { a: { backend } } } })).toContain(`agent.a.backend.${field}`)
})

it("an outside agent's model needs no provider, and its credentials are secrets", async () => {
  const agent = {
    build: {
      model: "gpt-5.5",
      backend: { type: "codex", args: ["--token", "abc"], environment: { X: "q8Zr-41xk-PP" } },
    },
    far: {
      model: "a/b",
      backend: { type: "acp", endpoint: "ws://127.0.0.1:9", headers: { Authorization: "Bearer t0k3n-t0k3n" } },
    },
  }
  const config = await load({ "keelson.json": { agent } })
  expect(config.secrets).toEqual(expect.arrayContaining(["abc", "q8Zr-41xk-PP", "t0k3n-t0k3n"]))
  expect(redacted(config).agent.build).toMatchObject({ model: "gpt-5.5", backend: { type: "codex" } })
  expect(JSON.stringify(redacted(config))).not.toMatch(/"abc"|q8Zr|t0k3n/)
})
