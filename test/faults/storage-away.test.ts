import { Database } from "bun:sqlite"
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { describe, expect, it, onTestFinished } from "vitest"
import { makeFaultWorld } from "./world.js"

/** The kernel cuts the next commit off in the middle of a page, as a disk does when it fills. */
const fillDisk = (database, pid) => {
  const limitFiles = (bytes) => execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`])
  // The log is longer than its contents. Its index holds the number of frames in use, each a header and a page.
  const frames = readFileSync(`${database}-shm`).readUInt32LE(16)
  limitFiles(32 + frames * (24 + 4096) + 6000)
  return () => limitFiles("unlimited")
}

const lock = (database) => {
  const other = new Database(database)
  onTestFinished(() => other.close())
  other.run("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE")
  return () => other.run("ROLLBACK")
}

const unavailable = { status: 503, tag: "StorageUnavailable", outcome: null }

for (const [fault, begin, possible] of [
  ["a full disk", fillDisk, Bun.which("prlimit") !== null],
  ["a database that another process has locked", lock, true],
] as const) {
  describe.runIf(possible)(fault, () => {
    it("refuses writes, serves reads, and finishes the run in flight once it clears", async () => {
      const world = makeFaultWorld()
      const server = await world.serve()
      const [busy, idle] = [await server.create(), await server.create()]
      const until = await server.listen()
      const slow = world.hold("slow")
      await server.prompt(busy, "slow", "accepted")
      await slow.asked

      const clear = begin(world.database, server.pid)
      slow.release()
      await until(({ type }) => type === "message.part.delta")
      const writes = [server.prompt(idle, "hello", "refused"), server.send("POST", "/session", {})]
      expect(await Promise.all(writes)).toMatchObject([unavailable, unavailable])
      expect(await server.ok("GET", "/session")).toHaveLength(2)
      expect(await server.ok("GET", "/session/status")).toEqual({ [busy]: { type: "busy" } })

      clear()
      expect(await server.settled(busy, "accepted")).toBe("Answered")
      await until(({ type }) => type === "session.idle")
      expect(await server.transcript(busy)).toEqual(["slow", "re: slow"])
      expect(await server.transcript(idle)).toEqual([])
      expect(await server.prompt(idle, "hello", "refused")).toMatchObject({ status: 204, outcome: "Started" })
      expect(await server.settled(idle, "refused")).toBe("Answered")
      expect(world.prompts).toEqual(["slow", "hello"])
    })

    it("keeps what it accepted, and nothing that it refused, through a crash in the meantime", async () => {
      const world = makeFaultWorld()
      const server = await world.serve()
      const id = await server.create()
      const slow = world.hold("slow")
      await server.prompt(id, "slow", "accepted")
      await slow.asked
      const clear = begin(world.database, server.pid)
      expect(await server.prompt(id, "and this", "refused")).toMatchObject(unavailable)
      if (begin === lock) clear()
      await server.crash()

      slow.release()
      const next = await world.serve()
      expect(await next.settled(id, "accepted")).toBe("Answered")
      expect(await next.transcript(id)).toEqual(["slow", "re: slow"])
    })
  })
}
