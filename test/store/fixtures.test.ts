import { readdirSync } from "node:fs"
import { describe } from "@effect/vitest"
import { Effect } from "effect"
import { Sqlite } from "keelson/store"
import { checkFixture, folder } from "./fixtures/checks.js"
import { scratchCopy } from "./scratch.js"

describe.each(readdirSync(folder).filter((file) => file.endsWith(".db")))("%s", (file) =>
  checkFixture(
    file,
    Effect.map(scratchCopy(file), (path) => Sqlite.layer({ path })),
  ),
)
