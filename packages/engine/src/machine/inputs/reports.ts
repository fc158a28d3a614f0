/** What a run tells others: notices to people, and to the model the outcomes that come after their step. */
import { Attachment, Notice } from "keelson/protocol"
import { Input } from "../../domain/events/inputs.js"
import { rootOf } from "../../domain/state.js"
import { Draft } from "../draft.js"
import { forAgent, latestModel } from "./choices.js"

/** `user` is stored, since the turn may be over, or another's, by the time that the hook is called. */
export const notify = (draft: Draft, user: string | undefined, kind: Notice["kind"], message?: string): void => {
  const notice = { id: draft.env.nextID("ntc"), sessionID: rootOf(draft.state), kind, message, time: draft.moment.at }
  draft.emit({ _tag: "Noticed", notice, ...(draft.env.owesNotices && { owed: true, user }) })
}

export const startRun = (draft: Draft): void => {
  if (!draft.state.run) draft.emit({ _tag: "RunStarted", owner: draft.env.owner, workspace: draft.env.workspace })
}

/** One that is `quiet`, or for an objective that was retired, is stored and wakes nobody. */
export const deliverReport = (
  draft: Draft,
  text: string,
  files: ReadonlyArray<Attachment>,
  report: NonNullable<Input["report"]>,
  { quiet, relays, user }: { readonly quiet?: boolean; readonly relays?: string; readonly user?: string | undefined },
): void => {
  const { env, state } = draft
  const { agent } = state.info
  if (!agent) return
  const parts: Input["parts"] = [
    { type: "text", text, synthetic: true },
    ...files.map((file) => ({ ...file, type: "file" as const })),
  ]
  const input: Input = forAgent(env, {
    id: env.nextID("msg"),
    partIDs: parts.map(() => env.nextID("prt")),
    parts,
    agent,
    model: latestModel(state.info) ?? env.models.default,
    synthetic: true,
    intent: "mixed_continue",
    rule: "synthetic",
    report,
    relays,
    user,
  })
  const outcome =
    quiet || report.objective < state.objectives.retiredBelow ? "Recorded" : state.run ? "Steered" : "Started"
  if (outcome === "Started") startRun(draft)
  draft.emit({ _tag: "InputAccepted", input, outcome, time: draft.messageTime })
}
