/** Makes text from a model, a tool or a user safe to print: a terminal shows it, and never obeys it. */

// oxlint-disable no-control-regex
/** Colours, cursor moves and titles. Removing them whole is only tidiness: safety comes from `controls`. */
const sequences = /\x1b\[[0-?]{0,64}[ -/]{0,8}[@-~]|\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)/g
/** C0 and C1 controls but tab and newline, and the overrides that reorder a line. */
const controls = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g

const halfCharacter = /[\ud800-\udbff]$/

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`

/** Safe on any piece of a stream too: a sequence that is cut in two still loses the control that starts it. */
export const plainText = (text: string): string => text.replace(sequences, "").replace(controls, "")

/** One line, of at most `limit` characters. */
export const plainLine = (text: string, limit = Infinity): string => {
  const line = plainText(text).replace(/\s+/g, " ").trim()
  return line.length <= limit ? line : `${line.slice(0, limit - 1).replace(halfCharacter, "")}…`
}

/** Spells controls out instead of dropping them, for text that a person must see whole before approving it. */
export const visibleText = (text: string): string => text.replace(controls, escaped)

/** JSON that decodes to the exact value. `JSON.stringify` alone lets C1 controls through. */
export const plainJson = (value: unknown, indent?: number): string => visibleText(JSON.stringify(value, null, indent))
