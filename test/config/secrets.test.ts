import { expect, it } from "vitest"
import { redacted } from "../../packages/host/src/config/redacted.js"
import { toolEnv } from "../../packages/host/src/layers/tool-env.js"
import { load, local } from "./scratch.js"

const withOptions = (options) => ({ provider: { local: { ...local, options: { ...local.options, ...options } } } })

it("the redacted view holds no secret, wherever it was written", async () => {
  const file = {
    ...withOptions({
      apiKey: "SSH1",
      baseURL: "http://me:SSH2@127.0.0.1:9/v1?key=SSH3&v=1",
      headers: { "X-Odd": "SSH4" },
    }),
    agent: { a: { prompt: "Use {env:DEPLOY_TOKEN}." } },
    mcp: {
      a: {
        command: ["serve", "--token", "SSH5", "--api-key=SSH6", "-H", "Authorization: Bearer SSH7-long"],
        environment: { X: "SSH8" },
      },
      b: { url: "http://127.0.0.1:9/mcp", oauth: { clientSecret: "SSH9" } },
    },
  }
  const view = redacted(await load({ "keelson.json": file }, { DEPLOY_TOKEN: "SSH0-long" }))
  expect(JSON.stringify(view)).not.toMatch(/SSH\d/)
  expect(view).toMatchObject({
    model: "local/main",
    default_agent: "build",
    provider: { local: { options: { baseURL: "http://me:[redacted]@127.0.0.1:9/v1?key=[redacted]&v=1" } } },
    agent: { a: { prompt: "Use [redacted]." } },
  })
})

it("keys and credential headers are secret, a disabled provider's too, and plain values are not", async () => {
  const headers = {
    Authorization: "Bearer token-1",
    "X-Api-Key": "key-2",
    "X-Title": "Basic Assistant",
    "X-Use-Auth": "true",
  }
  const file = { ...withOptions({ apiKey: "key-1", headers }), disabled_providers: ["local"] }
  const { secrets } = await load({ "keelson.json": file }, { KEELSON_SERVER_PASSWORD: "open" })
  expect(secrets.toSorted()).toEqual(["Bearer token-1", "key-1", "key-2", "open", "token-1"])
})

it("tools get the environment without keys, the password or copies of them", async () => {
  const kept = { PATH: "/opt/long-secret/bin", LANG: "C", STUDIO: "/opt/lm-studio", STRIPE_API_KEY: "theirs" }
  const env = {
    ...kept,
    MINE: "long-secret",
    WRAPPED: "Bearer long-secret",
    ANTHROPIC_API_KEY: "a",
    OPENAI_API_KEY: "lm-studio",
    KEELSON_SERVER_PASSWORD: "p",
    KEELSON_DATABASE: "postgres://me:db-secret@localhost/db",
  }
  const { secrets } = await load({ "keelson.json": withOptions({ apiKey: "{env:MINE}" }) }, env)
  expect(toolEnv(env, secrets)).toEqual(kept)
})
