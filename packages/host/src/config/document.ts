/** One parsed config file, and the error that points into it. */
import * as Data from "effect/Data"

export type Env = Readonly<Record<string, string | undefined>>
export type FieldPath = ReadonlyArray<string | number>

/** `reason` never quotes a value that could be a secret. `file` names a variable when the fault is in the environment. */
export class ConfigError extends Data.TaggedError("ConfigError")<{
  readonly file: string
  /** Not `line`, which Bun sets on every error. */
  readonly lineNumber?: number | undefined
  readonly reason: string
}> {
  override get message(): string {
    return `${this.file}${this.lineNumber === undefined ? "" : `:${this.lineNumber}`}: ${this.reason}`
  }
}

export interface Position {
  readonly line: number
  readonly column: number
}

export interface Document {
  readonly file: string
  readonly value: Readonly<Record<string, unknown>>
  /** Where the field is written, if it is. */
  locate(path: FieldPath): Position | undefined
  /** The field's path as it is written, where the file uses another name for it. */
  spelling?(path: FieldPath): FieldPath
}

/** Expects line ends to be `\n`, as `readText` leaves them. */
export const positionAt = (text: string, offset: number): Position => {
  const lines = text.slice(0, offset).split("\n")
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 }
}

const formatStep = (step: string | number): string =>
  typeof step === "string" && /^[\w$-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`

/** Blames the last document that has the field, or else the last that has its nearest parent. */
export const fieldError = (documents: ReadonlyArray<Document>, path: FieldPath, problem: string): ConfigError => {
  const reason = (steps: FieldPath) => `${steps.map(formatStep).join("").replace(/^\./, "")}: ${problem}`
  for (let depth = path.length; depth > 0; depth--) {
    for (const document of documents.toReversed()) {
      const position = document.locate(path.slice(0, depth))
      if (!position) continue
      const written = document.spelling?.(path) ?? path
      return new ConfigError({ file: document.file, lineNumber: position.line, reason: reason(written) })
    }
  }
  return new ConfigError({ file: documents.at(-1)?.file ?? "environment", reason: reason(path) })
}
