/** Parses JSON with comments and trailing commas, keeping the position of every field. */
import * as Effect from "effect/Effect"
import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser"
import { ConfigError, type Document, type FieldPath, positionAt } from "./document.js"

const syntaxReasons: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol: 'unexpected text; names and strings go in straight double quotes (")',
  InvalidNumberFormat: "malformed number",
  UnexpectedEndOfNumber: "malformed number",
  PropertyNameExpected: "expected a name in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: "expected a colon",
  CommaExpected: "expected a comma before this",
  CloseBraceExpected: "expected a closing }",
  CloseBracketExpected: "expected a closing ]",
  EndOfFileExpected: "unexpected text after the closing }",
  UnexpectedEndOfComment: "this comment is never closed",
  UnexpectedEndOfString: "this string is not closed on its line",
  InvalidUnicode: "malformed \\u escape",
  InvalidEscapeCharacter: "unknown escape; write a backslash as \\\\",
  InvalidCharacter: "a string holds a tab or control character; write a tab as \\t",
}

/** Slips that the parser sees only as an unknown symbol, known by how the text at the error begins. */
const slips: ReadonlyArray<readonly [RegExp, string]> = [
  [/^[\p{Zs}\p{Cf}]/u, "a no-break space or another invisible character; retype the spaces on this line"],
  [/^```/, "a Markdown code fence; remove the ``` lines"],
  [/^#/, "a comment begins with //, not #"],
  [/^(env|file):/, 'a reference is a whole value or goes inside a string, as in "{env:NAME}"'],
]

const causeOf = (text: string, { error, offset }: ParseError): string =>
  slips.find(([start]) => start.test(text.slice(offset)))?.[1] ??
  syntaxReasons[printParseErrorCode(error)] ??
  "unexpected text"

const maxDepth = 64

const depthOf = (node: Node): number =>
  (node.type === "property" ? 0 : 1) + (node.children ?? []).reduce((most, child) => Math.max(most, depthOf(child)), 0)

const valueOf = (node: Node | undefined): unknown => {
  if (node?.type === "object") return fieldsOf(node)
  return node?.type === "array" ? (node.children ?? []).map(valueOf) : node?.value
}

const fieldsOf = (object: Node): Record<string, unknown> =>
  Object.fromEntries((object.children ?? []).map(({ children = [] }) => [children[0]?.value, valueOf(children[1])]))

/** Of two fields with one name, the later counts, as in `JSON.parse`. */
const nodeAt = (node: Node | undefined, [step, ...rest]: FieldPath): Node | undefined => {
  if (node === undefined || step === undefined) return node
  if (typeof step === "number") return nodeAt(node.children?.[step], rest)
  return nodeAt(node.children?.findLast((field) => field.children?.[0]?.value === step)?.children?.[1], rest)
}

export const parseJsonc = Effect.fnUntraced(function* (file: string, text: string) {
  const errors: Array<ParseError> = []
  const tooDeep = () =>
    new ConfigError({ file, lineNumber: 1, reason: `it is nested more than ${maxDepth} levels deep` })
  const [root, depth] = yield* Effect.try({
    try: () => {
      const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
      return [tree, tree ? depthOf(tree) : 0] as const
    },
    catch: tooDeep,
  })
  if (depth > maxDepth) return yield* tooDeep()
  const [error] = errors
  if (error) {
    const { line, column } = positionAt(text, Math.min(error.offset, text.trimEnd().length))
    const reason = `invalid JSON at column ${column}: ${causeOf(text, error)}`
    return yield* new ConfigError({ file, lineNumber: line, reason })
  }
  if (root && root.type !== "object") {
    const { line } = positionAt(text, root.offset)
    return yield* new ConfigError({ file, lineNumber: line, reason: "expected an object, { … }, at the top" })
  }
  const locate: Document["locate"] = (path) => {
    const node = nodeAt(root, path)
    return node && positionAt(text, node.offset)
  }
  return { file, value: root ? fieldsOf(root) : {}, locate } satisfies Document
})
