/** Finds and ends a call's processes. They carry its id in their environment, so a reused pid is never taken for one. */
import { execFile } from "node:child_process"
import { readdir, readFile } from "node:fs/promises"
import { setTimeout } from "node:timers/promises"
import { promisify } from "node:util"

export const markVariable = "KEELSON_CALL_ID"

const graceMillis = 500
const giveUpMillis = 3000
const pollMillis = 10

interface Process {
  readonly pid: number
  readonly group: number
  readonly zombie: boolean
  readonly marked: boolean
}

const fromProc = async (mark: string): Promise<Array<Process>> => {
  const inspect = async (pid: string): Promise<Process> => {
    const read = (name: string) => readFile(`/proc/${pid}/${name}`, "utf8").catch(() => "")
    const stat = await read("stat")
    const [state = "Z", , group] = stat ? stat.slice(stat.lastIndexOf(")") + 2).split(" ") : []
    const marked = `\0${await read("environ")}`.includes(`\0${mark}\0`)
    return { pid: Number(pid), group: Number(group), zombie: state === "Z", marked }
  }
  return Promise.all((await readdir("/proc")).filter((name) => /^\d+$/.test(name)).map(inspect))
}

const fromPs = async (mark: string): Promise<Array<Process>> => {
  const flags = [process.platform === "darwin" ? "-E" : "-e", "-axww", "-o", "pid=,pgid=,stat=,command="]
  const { stdout } = await promisify(execFile)("ps", flags, { maxBuffer: 256 * 1024 * 1024 })
  return Array.from(stdout.matchAll(/^ *(\d+) +(\d+) +(\S+)(.*)$/gm), ([, pid, group, state = "", rest]) => ({
    pid: Number(pid),
    group: Number(group),
    zombie: state.startsWith("Z"),
    marked: `${rest} `.includes(` ${mark} `),
  }))
}

const list = process.platform === "linux" ? fromProc : fromPs

const signalGroup = (group: number, signal: NodeJS.Signals): void => {
  try {
    process.kill(-group, signal)
  } catch {
    // It has ended already, or belongs to another user.
  }
}

/** The groups that still have a live member, among those known and those of marked processes. */
const liveGroups = async (callID: string, known: ReadonlySet<number>): Promise<Set<number>> => {
  const all = await list(`${markVariable}=${callID}`).catch(() => undefined)
  if (!all) return new Set(known)
  const own = all.find(({ pid }) => pid === process.pid)?.group
  const ours = all.filter(({ group, zombie, marked }) => !zombie && (marked || known.has(group)))
  return new Set(ours.map(({ group }) => group).filter((group) => group > 1 && group !== own))
}

/**
 * TERM, then KILL. Whole groups are signalled, which reaches a child that has cleared its environment.
 * The waits are in real time, since processes do not follow a test clock.
 */
export const endProcesses = async (callID: string, group?: number): Promise<void> => {
  let groups = await liveGroups(callID, new Set(group === undefined ? [] : [group]))
  for (const each of groups) signalGroup(each, "SIGTERM")
  const began = performance.now()
  while (groups.size > 0 && performance.now() - began < giveUpMillis) {
    if (performance.now() - began > graceMillis) for (const each of groups) signalGroup(each, "SIGKILL")
    await setTimeout(pollMillis)
    groups = await liveGroups(callID, groups)
  }
}
