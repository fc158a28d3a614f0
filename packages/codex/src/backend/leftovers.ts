/** Ends a turn's processes. Codex runs commands in groups of their own, so they are found by a mark in their environment. */
import { execFile } from "node:child_process"
import { readdir, readFile } from "node:fs/promises"
import { setTimeout } from "node:timers/promises"
import { promisify } from "node:util"

export const turnVariable = "KEELSON_TURN_ID"

/** Each signal, and how long it is given. At an interrupt, Codex notes in its thread that the turn was cut short. */
const escalation = [
  ["SIGINT", 1000],
  ["SIGTERM", 500],
  ["SIGKILL", 2000],
] as const

type Process = readonly [state: string | undefined, group: string | undefined, environment: string]

const readProcess = async (pid: string): Promise<Process> => {
  const read = (name: string) => readFile(`/proc/${pid}/${name}`, "utf8").catch(() => "")
  const [stat, environment] = await Promise.all([read("stat"), read("environ")])
  const [state, , group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
  return [state, group, environment.replaceAll("\0", " ")]
}

const listProcesses = async (): Promise<ReadonlyArray<Process>> => {
  if (process.platform === "linux") {
    return Promise.all((await readdir("/proc")).filter((name) => /^\d+$/.test(name)).map(readProcess))
  }
  const { stdout } = await promisify(execFile)("ps", ["-Eaxww", "-o", "stat=,pgid=,command="], { maxBuffer: 2 ** 28 })
  return Array.from(stdout.matchAll(/^ *(\S)\S* +(\d+)(.*)$/gm), ([, state, group, rest = ""]) => [state, group, rest])
}

const liveGroups = async (turnID: string, known: ReadonlyArray<number>): Promise<ReadonlyArray<number>> => {
  const all = await listProcesses().catch(() => undefined)
  if (!all) return known
  const mark = ` ${turnVariable}=${turnID} `
  const ours = all.filter(
    ([state, group, environment]) =>
      state !== "Z" && (known.includes(Number(group)) || ` ${environment} `.includes(mark)),
  )
  return [...new Set(ours.map(([, group]) => Number(group)))].filter((group) => group > 1)
}

const signalGroup = (group: number, signal: NodeJS.Signals): void => {
  try {
    process.kill(-group, signal)
  } catch {
    // It ended in the meantime.
  }
}

/** Whole groups are signalled: killing npm's wrapper alone would orphan the program. */
export const endTurnProcesses = async (turnID: string, group?: number): Promise<void> => {
  let groups = await liveGroups(turnID, group === undefined ? [] : [group])
  for (const [signal, millis] of escalation) {
    for (const each of groups) signalGroup(each, signal)
    const deadline = performance.now() + millis
    while (groups.length > 0 && performance.now() < deadline) {
      await setTimeout(20)
      groups = await liveGroups(turnID, groups)
    }
  }
}
