import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { loopbackExemption } from "../../packages/cli/src/proxy.js"

const root = join(import.meta.dirname, "../..")

const serve = (fetch: (request: Request) => Response | Promise<Response>) => {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch })
  onTestFinished(() => server.stop(true))
  return server.url.origin
}

/** A model that replies to the last message with the delta that `answer` gives. */
const vendor = (answer: (last: string) => object) =>
  serve(async (request) => {
    const { messages } = await request.json()
    const delta = answer(JSON.stringify(messages.at(-1).content))
    const frame = JSON.stringify({ choices: [{ index: 0, delta, finish_reason: "stop" }] })
    return new Response(`data: ${frame}\n\ndata: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } })
  })

const obedient = (last: string) => {
  const filePath = /(?:Read|on) (\w+\.txt)/.exec(last)?.[1]
  const call = { index: 0, id: filePath, function: { name: "read", arguments: JSON.stringify({ filePath }) } }
  return filePath ? { tool_calls: [call] } : { content: last }
}

const bun = async (args: string[], env: object) => {
  const child = Bun.spawn([process.execPath, ...args], {
    cwd: root,
    env: { PATH: process.env.PATH, ...env },
    stderr: "pipe",
  })
  const [out, errors, status] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited])
  return `${status} ${out}${errors}`.trim()
}

it.each([
  ["passes a vendor that follows the tool loop", obedient, /^0 ok {3}openai$/],
  ["fails a vendor that only talks", () => ({ content: "Done." }), /^1 FAIL openai: The reply lacks the word/],
])("the live check %s", { timeout: 60_000 }, async (_, answer, printed) => {
  expect(await bun(["scripts/live.ts"], { OPENAI_BASE_URL: vendor(answer) })).toMatch(printed)
})

it("the live check does not pass with no key", async () => {
  expect(await bun(["scripts/live.ts"], {})).toMatch(/^2 No vendor's key is set/)
})

it("a proxy captures neither a library's local model nor the command's own client", { timeout: 60_000 }, async () => {
  const seen: string[] = []
  const recorder = (name: string) => serve(() => (seen.push(name), new Response("{}", { status: 401 })))
  const env = { HTTP_PROXY: recorder("proxy"), no_proxy: "example.test" }
  const program = `import { Effect, Stream } from "effect"; import { vendorModel } from "keelson/providers"
    const model = vendorModel("ollama/m", { baseURL: "${recorder("model")}" })
    await Effect.runPromiseExit(Stream.runDrain(model.stream({ sessionID: "s", system: "", messages: [], tools: [] })))`
  await bun(["-e", program], env)
  await bun(["packages/cli/src/main.ts", "run", "--attach", recorder("server"), "hello"], env)
  expect([...new Set(seen)]).toEqual(["model", "server"])
})

it("the user's own exemptions from a proxy are kept", () => {
  expect(loopbackExemption({ https_proxy: "p", NO_PROXY: "a.test" }).no_proxy).toMatch(/^a\.test,localhost,/)
  expect(loopbackExemption({ https_proxy: "p", NO_PROXY: "*" })).toEqual({})
  expect(loopbackExemption({})).toEqual({})
})
