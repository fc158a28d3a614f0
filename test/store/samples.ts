/** Commits and heads for the journal tests. */
import type { Append, Commit, SessionEvent } from "keelson/engine"

export const commit = (sessionID: string, seq: number, title = `commit ${seq}`): Commit => ({
  sessionID,
  seq,
  at: 1000 + seq,
  events: [{ _tag: "Updated", title }],
})

interface Details {
  title?: string
  directory?: string
  parentID?: string
  updated?: number
  active?: boolean
  inputs?: Array<string>
  events?: Array<SessionEvent>
}

export const entry = (id: string, seq: number, details: Details = {}): Append => {
  const { updated = 1, active = false, inputs = [], events = commit(id, seq).events, ...info } = details
  const tokens = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } }
  return {
    commit: { ...commit(id, seq), events },
    head: {
      info: { id, title: "untitled", cost: 0, tokens, time: { created: 1, updated }, seq, ...info },
      seq,
      status: { type: active ? "busy" : "idle" },
      active,
    },
    inputs,
  }
}
