/** Kills what is left of a turn: commands in groups of their own, or an agent whose host died. All carry its mark. */
import { execFile } from "node:child_process"
import { readdir, readFile } from "node:fs/promises"
import { setTimeout } from "node:timers/promises"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"

export const turnVariable = "KEELSON_ACP_TURN_ID"

const rounds = 50

/** Each process's id and environment. One that has ended shows no environment. */
const listProcesses = async (): Promise<ReadonlyArray<string>> => {
  if (process.platform !== "linux") {
    const { stdout } = await promisify(execFile)("ps", ["-Eaxww", "-o", "pid=,command="], { maxBuffer: 2 ** 28 })
    return stdout.split("\n")
  }
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name))
  const environment = (pid: string) => readFile(`/proc/${pid}/environ`, "utf8").catch(() => "")
  return Promise.all(pids.map(async (pid) => `${pid} ${(await environment(pid)).replaceAll("\0", " ")}`))
}

const kill = (target: number): void => {
  try {
    process.kill(target, "SIGKILL")
  } catch {
    // It ended in the meantime, or leads no group.
  }
}

export const endLeftovers = (turnID: string): Effect.Effect<void> =>
  Effect.promise(async () => {
    for (let round = 0; round < rounds; round++) {
      const all = await listProcesses().catch(() => [])
      const marked = all.filter((line) => `${line} `.includes(` ${turnVariable}=${turnID} `))
      const pids = marked.map((line) => Number.parseInt(line)).filter((pid) => pid > 1)
      if (pids.length === 0) return
      // The group that it leads may hold children that cleared their environment.
      for (const pid of pids) [-pid, pid].forEach(kill)
      await setTimeout(20)
    }
  })
