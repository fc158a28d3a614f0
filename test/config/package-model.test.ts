/** A model from an AI SDK package that the project has installed, against a server on this machine. */
import { join } from "node:path"
import { Effect, Stream } from "effect"
import { expect, it, onTestFinished, vi } from "vitest"
import { makeModel } from "../../packages/host/src/layers/models.js"
import { scratch } from "./scratch.js"

/** As Ollama's packages do, it posts to the native API, and reports the tokens that the server counted. */
const source = `export const createLocal = ({ baseURL, fetch }) => ({
  languageModel: (modelId) => ({
    specificationVersion: "v3",
    provider: "local",
    modelId,
    supportedUrls: {},
    doStream: async () => {
      const reply = await fetch(baseURL.replace(/\\/api$/, "") + "/api/chat", { method: "POST", body: "{}" })
      const usage = { inputTokens: { total: (await reply.json()).prompt_eval_count }, outputTokens: { total: 1 } }
      const text = { type: "text-delta", id: "0", delta: "Hi." }
      return { stream: new ReadableStream({ start(controller) {
        for (const part of [text, { type: "finish", finishReason: { unified: "stop" }, usage }]) controller.enqueue(part)
        controller.close()
      } }) }
    },
  }),
})`

const serve = (answer: (path: string) => object) => {
  const paths: string[] = []
  const fetch = ({ url }: Request) => {
    const { pathname } = new URL(url)
    paths.push(pathname)
    return Response.json(answer(pathname))
  }
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch })
  onTestFinished(() => server.stop(true))
  return { paths, origin: server.url.origin }
}

/** It has 4,096 tokens of context until a request has come, and `after` from then on. */
const ollama = (counted = 10, after = 4096) => {
  let context = 4096
  return serve((path) => {
    if (path === "/api/ps") return { models: [{ name: "m:latest", context_length: context }] }
    context = after
    return { prompt_eval_count: counted }
  })
}

const providerOf = async (npm: string, id: string, baseURL: string, options = {}) => {
  const { load } = scratch({
    [`node_modules/${npm}/package.json`]: { name: npm, type: "module", main: "index.js" },
    [`node_modules/${npm}/index.js`]: source,
    "keelson.json": { model: `${id}/m`, provider: { [id]: { npm, options: { baseURL }, models: { m: { options } } } } },
  })
  return (await load()).provider[id]
}

const ask = (provider, providerID: string, text = "hi") => {
  const messages = [{ role: "user", content: [{ type: "text", text }] }]
  const reply = makeModel(provider, { providerID, modelID: "m" }).stream({
    sessionID: "s",
    system: "",
    messages,
    tools: [],
  })
  return Effect.runPromise(
    Effect.match(Stream.runDrain(reply), { onSuccess: () => "answered", onFailure: (why) => why }),
  )
}

const long = "word ".repeat(8000)
const truncation = { _tag: "ContextOverflow", rule: "silent-truncation" }

it.each([
  ["ollama-ai-provider-v2", "mine", "/api"],
  ["ai-sdk-ollama", "mine", ""],
  ["local-package", "ollama", "/api"],
])("%s as %s sends Ollama no prompt that it would truncate", async (npm, id, path) => {
  const { origin, paths } = ollama()
  const provider = await providerOf(npm, id, origin + path)
  expect(await ask(provider, id, long)).toMatchObject({ ...truncation, stage: "request" })
  expect(paths).toEqual(["/api/ps"])
  expect(await ask(provider, id)).toBe("answered")
})

it("a count that fills Ollama's context is an overflow", async () => {
  const provider = await providerOf("ai-sdk-ollama", "mine", ollama(4096).origin)
  expect(await ask(provider, "mine")).toMatchObject({ ...truncation, stage: "stream" })
})

it.each([
  [32_768, "answered"],
  [8192, expect.objectContaining(truncation)],
])("with num_ctx, a prompt is judged by the context of %i that its request loads", async (loaded, outcome) => {
  const options = { options: { num_ctx: 32_768 } }
  const provider = await providerOf("ollama-ai-provider-v2", "mine", `${ollama(8000, loaded).origin}/api`, options)
  expect(await ask(provider, "mine", long)).toEqual(outcome)
})

it("another vendor's package is asked nothing about its context", async () => {
  const { origin, paths } = ollama()
  expect(await ask(await providerOf("local-package", "mine", origin), "mine", long)).toBe("answered")
  expect(paths).toEqual(["/api/chat"])
})

it("a package's fetch lifts both runtimes' own timeouts, and leaves a remote server to the proxy", async () => {
  const fetched = vi.spyOn(globalThis, "fetch").mockResolvedValue(Response.json({ prompt_eval_count: 1 }))
  const dispatch = vi.fn()
  for (const contract of [1, 2]) vi.stubGlobal(Symbol.for(`undici.globalDispatcher.${contract}`), { dispatch })
  onTestFinished(() => (fetched.mockRestore(), void vi.unstubAllGlobals()))
  expect(await ask(await providerOf("local-package", "mine", "https://models.test"), "mine")).toBe("answered")
  const [[, init]] = fetched.mock.calls
  expect(init).toMatchObject({ method: "POST", body: "{}", timeout: false })
  expect(init).not.toHaveProperty("proxy")
  init.dispatcher.dispatch({ headersTimeout: 300_000, bodyTimeout: 300_000 })
  expect(dispatch.mock.calls[0][0]).toEqual({ headersTimeout: 0, bodyTimeout: 0 })
})

it("a proxy does not capture a package's local server", { timeout: 60_000 }, async () => {
  const [proxy, server] = [serve(() => ({})), ollama()]
  const provider = await providerOf("ai-sdk-ollama", "mine", server.origin)
  const program = `import { Effect, Stream } from "effect"; import { makeModel } from "./packages/host/src/layers/models.ts"
    const model = makeModel(${JSON.stringify(provider)}, { providerID: "mine", modelID: "m" })
    await Effect.runPromise(Stream.runDrain(model.stream({ sessionID: "s", system: "", messages: [], tools: [] })))`
  const env = { PATH: process.env.PATH, HTTP_PROXY: proxy.origin, no_proxy: "example.test" }
  const child = Bun.spawn([process.execPath, "-e", program], { cwd: join(import.meta.dirname, "../.."), env })
  expect(await child.exited).toBe(0)
  expect([proxy.paths, server.paths]).toEqual([[], ["/api/ps", "/api/chat"]])
})
