import { describe, expect, it } from "vitest"
import { fileLabels } from "../../packages/console/src/format.js"
import { terminalOutput } from "../../packages/console/src/transcript/terminal-output.js"
import { highlight } from "../../packages/console/src/widgets/highlight.js"
import { decodeEntities, markdownTokens } from "../../packages/console/src/widgets/markdown-tokens.js"

it.each([
  ["colours", "\x1b[1;31mFAIL\x1b[0m \x1b[38:5:2mok\x1b(B\x1b[m", "FAIL ok"],
  ["a progress bar", "get\n 10%\r 50%\r100%\ndone", "get\n100%\ndone"],
  ["a line that is erased", "downloading\r\x1b[Kok\nlong line\x1b[2K\x1b[1Gshort", "ok\nshort"],
  ["lines that are drawn again", "a 1%\nb 1%\n\x1b[2Aa 99%\nb 99%\n", "a 99%\nb 99%\n"],
  ["a spinner", "wait |\b/\b-\bok", "wait ok"],
  ["Windows line ends and tabs", "a\tb\r\nc\r\r\n", "a\tb\nc\n"],
  ["a title and a link", "\x1b]0;title\x07\x1b]8;;file:///a\x1b\\name\x1b]8;;\x1b\\", "name"],
  ["a cleared screen", "first\n\x1b[2J\x1b[H\x1b[?25lsecond\x07\0", "first\nsecond"],
  ["a sequence that has yet to end", "so far\x1b[3", "so far"],
  ["moves far off the screen", "a\x1b[999999999Gb\x1b[999999999Bc", "ab\nc"],
])("shows %s as a terminal would", (_, output, shown) => expect(terminalOutput(output)).toBe(shown))

it("gives each changed file a label of its own", () => {
  const paths = ["/w/a/src/index.ts", "/w/b/src/index.ts", "/w/src/index.ts", "/w/docs/guide/intro.md", "README.md"]
  expect(fileLabels(paths)).toEqual([
    "a/src/index.ts",
    "b/src/index.ts",
    "w/src/index.ts",
    "guide/intro.md",
    "README.md",
  ])
  expect(fileLabels(["src/a.ts", "lib/src/a.ts"])).toEqual(["src/a.ts", "lib/src/a.ts"])
})

describe("Markdown", () => {
  const kinds = (text: string) => markdownTokens(text)[0].tokens.map(({ type }) => type)

  it.each(["1~2 and 3~4", "~/a or ~/b~", "2*3*4", "2**8 or 2**16", "pkg/__init__.py", "a List<T> in <code>"])(
    "leaves %s as it is",
    (text) => expect(markdownTokens(text)[0].tokens).toMatchObject([{ type: "text", text }]),
  )

  it("still reads what is meant as markup", () =>
    expect(kinds("~~a~~*2*<br>__b__")).toEqual(["del", "em", "html", "strong"]))

  it("decodes each entity once, and only real ones", () =>
    expect(decodeEntities("&copy; &rarr; &amp;lt; &constructor; a&b &copy")).toBe("© → &lt; &constructor; a&b &copy"))
})

describe("highlighting", () => {
  const textOf = (line) =>
    [line]
      .flat()
      .map((piece) => piece.props?.children ?? piece)
      .join("")

  it.each(["ts", "py", "sh", "html", "json", "yaml", "md", "css", "unknown"])(
    "keeps every character of %s",
    (language) => {
      const code = 'const a = `x\n${1}` /* b\n\n*/ <p id="é">😀</p> # c\r\n\t"open'
      expect(highlight(code, language).map(textOf).join("\n")).toBe(code)
    },
  )

  it("colours only the start of a huge block", () => {
    const lines = highlight("const a = 1\n".repeat(50_000), "ts")
    expect(lines[0][0].props).toEqual({ class: "token-keyword", children: "const" })
    expect(lines.filter((line) => line === "const a = 1")).toHaveLength(49_000)
  })
})
