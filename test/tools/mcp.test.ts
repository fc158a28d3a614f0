import { fileURLToPath } from "node:url"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Queue } from "effect"
import { TestClock } from "effect/testing"
import { onTestFinished } from "vitest"
import { host, until } from "./mcp-host.js"
import { png, serveHttp } from "./mcp-server.js"

const local = { command: [process.execPath, fileURLToPath(new URL("mcp-server.ts", import.meta.url))] }
const remote = () => {
  const server = serveHttp()
  onTestFinished(server.stop)
  return { ...server, headers: { authorization: "Bearer right" } }
}

describe.each([
  ["stdio", () => local],
  ["HTTP", remote],
])("an MCP server over %s", (_, server) => {
  it.live("offers every page of tools under valid, distinct names, and keeps them as the list grows", () =>
    Effect.gen(function* () {
      const { available, names, output } = yield* host(server())
      const before = yield* available
      expect(new Set(yield* names).size).toBe(11)
      for (const { name } of before) expect(name).toMatch(/^my_[\w-]{1,61}$/)
      expect([yield* output(before[0].name), yield* output(before[1].name)]).toEqual(["dot", "slash"])
      yield* output("my_grow")
      expect((yield* available).filter((tool) => !before.includes(tool))).toMatchObject([{ name: "my_grown" }])
    }),
  )

  it.live("gives text, images, resources, structured results and errors", () =>
    Effect.gen(function* () {
      const { call, output } = yield* host(server())
      expect(yield* output("my_echo", { text: "héllo" })).toBe("héllo")
      expect(yield* output("my_fail")).toBe("! No such row")
      expect(yield* output("my_state")).toBe('{"hanging":0,"cancelled":0}')
      expect(yield* call("my_mixed")).toEqual({
        output: expect.stringContaining("note://a:\nA note\n\nb: note://b"),
        attachments: [{ mime: "image/png", url: `data:image/png;base64,${png}` }],
      })
    }),
  )

  it.effect("cancels a call that is interrupted or takes too long", () =>
    Effect.gen(function* () {
      const { output } = yield* host(server())
      const reaches = (state) => Effect.repeat(output("my_state"), { until: (seen) => seen === JSON.stringify(state) })
      const first = yield* Effect.forkChild(output("my_hang"))
      yield* reaches({ hanging: 1, cancelled: 0 })
      yield* Fiber.interrupt(first)
      const second = yield* Effect.forkChild(output("my_hang"))
      yield* reaches({ hanging: 2, cancelled: 1 })
      yield* TestClock.adjust("2 minutes")
      expect(yield* Fiber.join(second)).toContain("deadline exceeded")
      yield* reaches({ hanging: 2, cancelled: 2 })
    }),
  )
})

describe("MCP servers that change or fail", () => {
  it.live("hears of new tools between calls", () =>
    Effect.gen(function* () {
      const server = remote()
      const [far, near] = [yield* host(server), yield* host(local)]
      yield* far.available
      server.add("later")
      process.kill(Number(yield* near.output("my_pid")), "SIGUSR2")
      for (const { names, output } of [far, near]) {
        yield* until(names, (all) => all.includes("my_later"))
        expect(yield* output("my_later")).toBe("later")
      }
    }),
  )

  it.live("warns once of a death, starts the server again, and ends it with the scope", () =>
    Effect.gen(function* () {
      const pid = yield* Effect.scoped(
        Effect.gen(function* () {
          const { output, warnings } = yield* host(local)
          const first = Number(yield* output("my_pid"))
          yield* Queue.clear(warnings)
          process.kill(first, "SIGKILL")
          expect(yield* Queue.take(warnings)).toContain('"my" is unavailable')
          const again = yield* output("my_pid")
          expect(again).toMatch(/^\d+$/)
          expect(yield* Queue.size(warnings)).toBe(0)
          return Number(again)
        }),
      )
      expect(() => process.kill(pid, 0)).toThrow("ESRCH")
    }),
  )

  it.live("names the cause of a failed start, without secrets", () =>
    Effect.gen(function* () {
      const cases = [
        [{ ...remote(), headers: {} }, "401"],
        [{ command: ["/no/such/program"] }, "ENOENT"],
        [{ command: ["sh", "-c", "echo bad key s3cret >&2; read line"] }, "bad key ***"],
      ]
      for (const [server, cause] of cases) {
        const { names, warnings } = yield* host(server, (text) => text.replaceAll("s3cret", "***"))
        expect(yield* names).toEqual([])
        expect(yield* Queue.take(warnings)).toContain(cause)
      }
    }),
  )

  it.effect("goes on without a server that is slow to start", () =>
    Effect.gen(function* () {
      const { names, warnings } = yield* host({ command: ["sh", "-c", "cat 3>&1 >/dev/null"] })
      yield* TestClock.adjust("5 seconds")
      expect(yield* names).toEqual([])
      expect(yield* Queue.take(warnings)).toContain("slow to start")
    }),
  )
})
