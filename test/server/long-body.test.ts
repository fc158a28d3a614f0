/** An import's body is parsed as it arrives, and means what `JSON.parse` makes of it wherever it is cut. */
import { expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import type { HttpServerRequest } from "effect/http/HttpServerRequest"
import { defaultLimits } from "keelson/engine"
import { readImport } from "../../packages/server/src/long-body.js"

const read = (text: string, chunkBytes: number, limits = {}) => {
  const bytes = Buffer.from(text)
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, n) =>
    bytes.subarray(n * chunkBytes, (n + 1) * chunkBytes),
  )
  const request: unknown = { headers: {}, stream: Stream.fromIterable(chunks) }
  return readImport(request as HttpServerRequest, { ...defaultLimits, ...limits })
}

const awkward = ['a " b', "\\", '\\"', "]}{[", "語😀", "\\\\\n"]
const bodies = [
  JSON.stringify({
    info: { title: awkward.join(), time: { created: 1 } },
    messages: awkward.map((text) => ({ text })),
  }),
  JSON.stringify({ messages: [[7], [[0]], 0, null, "[1]", {}], todos: [] }, null, 2).replaceAll("\n", "\r\n"),
  '{"__proto__":{"a":{"b":1}},"same":[[1]],"same":[[2]]}',
  "[[[[1]]],2]",
  "null",
]

it.effect.each([1, 2, 3, 7, 1000])("in chunks of %i bytes", (size) =>
  Effect.gen(function* () {
    for (const body of bodies) {
      expect(JSON.stringify(yield* read(body, size))).toBe(JSON.stringify(JSON.parse(body)))
      expect(JSON.stringify(yield* read(`\ufeff${body}`, size))).toBe(JSON.stringify(JSON.parse(body)))
    }
    for (const body of [
      "",
      '{"m":[{"a":1}',
      '{"m":[{"a":1]]}',
      '{"m":[{}{}]}',
      '{"m":[{"a',
      "]]{{{",
      "{} {}",
      "\\{}",
    ]) {
      expect((yield* Effect.flip(read(body, size))).message).toContain("Expected valid JSON")
    }
  }),
)

it.effect("a body of no stated length is still held to its limits", () =>
  Effect.gen(function* () {
    expect((yield* Effect.flip(read(bodies[0], 10, { importBytes: 100 })))._tag).toBe("TooLarge")
    expect((yield* Effect.flip(read("[".repeat(100_000), 1000))).message).toContain("deeper than the limit of 64")
  }),
)
