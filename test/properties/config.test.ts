/** Config text: JSON with comments, references and encodings. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect } from "vitest"
import { Effect } from "effect"
import { parseJsonc } from "../../packages/host/src/config/jsonc.js"
import { fillBare, substitute } from "../../packages/host/src/config/substitute.js"
import { readText } from "../../packages/host/src/config/text.js"
import { anyText, awkward, jsonOf, oneOf, property, textOf } from "./property.js"

const folder = mkdtempSync(join(tmpdir(), "keelson-properties-"))
afterAll(() => rmSync(folder, { recursive: true }))

const read = Effect.fnUntraced(function* (text, env = {}) {
  const document = yield* parseJsonc("keelson.json", fillBare(text, env))
  return yield* substitute(document, env, document.value)
})

property(
  "comments and trailing commas change nothing",
  { value: jsonOf(3), comment: textOf(["a", '"', "'", "\\", "{", ",", "//", " ", "{env:A}"]) },
  ({ value, comment }) => {
    const text = JSON.stringify({ value }, null, 1)
      .replace(/\n(?= *[\]}])/g, ",\n")
      .replaceAll("\n", ` // ${comment}\n/* ${comment} */`)
    return Effect.map(read(text, { A: "*/" }), (parsed) => expect(parsed).toEqual({ value }))
  },
)

property("any text parses, or is refused with one of its lines", { text: anyText }, ({ text }) =>
  Effect.catchTag(read(`{${text}`), "ConfigError", ({ lineNumber }) =>
    Effect.sync(() => expect(lineNumber).toBeLessThanOrEqual(text.split("\n").length)),
  ),
)

const hostile = textOf([...awkward, "{env:B}", "{file:missing}", "$&", '","b":"'], 6, 1)

property("a variable's value stays text, inside its own string", { A: hostile }, ({ A }) =>
  Effect.map(read('{"a": "<{env:A}>", "b": 1}', { A, B: "other" }), (parsed) =>
    expect(parsed).toEqual({ a: `<${A}>`, b: 1 }),
  ),
)

property(
  "a file reads the same with any byte order mark and line ending",
  { value: jsonOf(2), mark: oneOf("", "\uFEFF"), newline: oneOf("\n", "\r\n", "\r") },
  ({ value, mark, newline }) => {
    const [file, text] = [join(folder, "keelson.json"), JSON.stringify({ value }, null, 1)]
    writeFileSync(file, mark + text.replaceAll("\n", newline))
    return Effect.map(readText(file), (found) => expect(found).toBe(text))
  },
)
