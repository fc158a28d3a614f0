import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { readScript } from "../../packages/cli/src/fake-provider/read-script.js"
import { makeWorld } from "../cli/world.js"

const read = (content) => {
  const file = join(makeWorld().project, "s.json")
  writeFileSync(file, content)
  return Effect.runPromise(readScript(file))
}

it("serves a script, opens gates, shows requests without keys, and reports unused steps", async () => {
  const world = makeWorld()
  world.write("s.json", '{"steps": [[{"gate": "a b"}, "hello"], "spare"]}')
  const server = world.start(["fake-provider", "s.json"])
  const [, url] = await server.shows("stdout", /listening on (\S+)\/v1\n/)
  const post = (path, body = "") => fetch(url + path, { method: "POST", body, headers: { authorization: "Bearer k" } })
  expect((await post("/v1/responses", "{")).status).toBe(400)
  const reply = post("/v1/responses", '{"input": "hi"}')
  expect((await post("/script/gates/other")).status).toBe(404)
  expect((await post("/script/gates/a%20b")).status).toBe(204)
  expect(await (await reply).json()).toMatchObject({ output: [{ content: [{ text: "hello" }] }] })
  expect(await (await fetch(`${url}/script/requests`)).json()).toMatchObject([
    { last: "hi", headers: { authorization: "[hidden]" } },
  ])
  server.child.kill("SIGTERM")
  expect(await server.done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Step 2 of the script was never used: say("spare")'),
  })
}, 30_000)

it("reads the sample the same in UTF-16 with CRLF and a comment", async () => {
  const sample = readFileSync(new URL("../../examples/script.json", import.meta.url), "utf8")
  const saved = Buffer.from(`\uFEFF// Mine\n${sample}`.replaceAll("\n", "\r\n"), "utf16le")
  expect(await read(saved)).toEqual(await read(sample))
})

it.each([
  ['{"steps": [\n{"sya": "a"}]}', "s.json:2: steps[0].sya: unknown verb"],
  ['{"steps": ["a",\n{"fail": "Nope"}]}', "s.json:2: steps[1].fail: expected a tag"],
  ['{"steps": [[{"hang": true}, "a"]]}', "s.json:1: steps[0]: nothing can follow hang()"],
  ['{"steps": [{"failWith": {"headers": {"a": "b\\nc"}}}]}', "one-line ASCII text"],
  ['{"steps": [], "subagents": {"x": 1}}', "subagents.x: expected a list of steps"],
  ['{"steps": [{"call": {}}]}', "steps[0].call.name: Missing key"],
  [
    '{"steps": [{"fail": {"tag": "Overloaded",\n"retryAfter": "1"}}]}',
    "s.json:2: steps[0].fail.retryAfter: Expected number",
  ],
  ["", "s.json: steps: expected a list of steps"],
])("refuses %s", (text, message) => expect(read(text)).rejects.toThrow(message))
