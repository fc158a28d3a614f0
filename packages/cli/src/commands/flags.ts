/** Flags that several commands share. */
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"

/** A flag that may be left out. An empty value, as an unset shell variable gives, is refused rather than ignored. */
export const optionalText = (name: string, metavar: string, description: string) =>
  Flag.String(name).pipe(
    Flag.withMetavar(metavar),
    Flag.withDescription(description),
    Flag.filter(
      (value) => value.trim() !== "",
      () => "a value that is not empty",
    ),
    Flag.optional,
    Flag.map(Option.getOrUndefined),
  )

export const toggle = (name: string, description: string) =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))

export const database = optionalText(
  "database",
  "FILE|URL",
  "Where sessions are stored: a SQLite file or a postgres:// URL (default: KEELSON_DATABASE, or the data folder)",
)
