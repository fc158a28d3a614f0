/** What to show beside a tool's name. */
import type { ToolState } from "keelson/protocol"

/** The arguments that say best what a call does, in order of preference. */
const subjects = ["command", "pattern", "filePath", "path", "url", "description"]

export const subjectOf = ({ input }: ToolState): string =>
  subjects.map((key) => input[key]).find((value) => typeof value === "string") ?? ""
