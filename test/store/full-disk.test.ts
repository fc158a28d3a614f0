import { spawnSync } from "node:child_process"
import { dirname, join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { scratchPath } from "./scratch.js"

/** Runs a command that alone sees `folder` as a disk of 32 MiB. Only Linux lets a user do so, and not everywhere. */
const onSmallDisk = (folder: string, ...command: Array<string>) =>
  spawnSync("unshare", ["-rm", "sh", "-c", 'mount -t tmpfs -o size=32m small "$0" && exec "$@"', folder, ...command], {
    encoding: "utf8",
  })

it.live.skipIf(onSmallDisk(import.meta.dirname, "true").status !== 0)(
  "a full disk is logged and fails readiness, and a deletion makes room",
  () =>
    Effect.gen(function* () {
      const folder = dirname(yield* scratchPath)
      const { stdout, stderr } = onSmallDisk(
        folder,
        process.execPath,
        join(import.meta.dirname, "full-disk-process.ts"),
        folder,
      )
      expect(stderr).toBe("")
      const { logs, ...seen } = JSON.parse(stdout)
      expect(seen).toEqual({ before: 200, refused: 503, whenFull: 503, deleted: 200, after: 200, stored: 60 })
      expect(logs.filter((line) => line.includes("is full. Delete"))).toHaveLength(1)
    }),
  60_000,
)
