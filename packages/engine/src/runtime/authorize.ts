/** Whether a call may go ahead: the rules first, and then a person where they say so. */
import * as Effect from "effect/Effect"
import * as Hash from "effect/Hash"
import type { Answer } from "../machine/events.js"
import { ask, type Asking } from "../machine/requests.js"
import { findCall } from "../machine/state.js"
import { type Access, ToolError } from "../ports/tool.js"
import { authorityOf } from "./authority.js"
import type { Job } from "./job.js"
import { storable } from "./results.js"
import type { Services } from "./services.js"

/** A call that is closed while it waits, for whatever reason, has been refused. */
export const askPerson = (job: Job, partID: string, key: string, asking: Asking): Effect.Effect<Answer> =>
  Effect.andThen(
    job.tryCommit((draft) => ask(draft, partID, key, asking)),
    job.session.until((state): Answer | undefined => {
      const call = findCall(state, partID)
      return job.isOwed && call && call.status !== "finished" ? call.answers[key] : { _tag: "Refused" }
    }),
  )

export const judge = ({ permissions, registry, host }: Services, job: Job, all: ReadonlyArray<Access>) =>
  Effect.map(authorityOf(registry, host.agents, job.session.state), (authority) =>
    all.map((access) => permissions.decide(access, authority)),
  )

export const authorize = Effect.fnUntraced(function* (
  services: Services,
  job: Job,
  partID: string,
  all: ReadonlyArray<Access>,
) {
  const actions = yield* judge(services, job, all)
  const denied = all[actions.indexOf("deny")]
  if (denied) {
    const what = `${denied.permission}: ${denied.patterns.join(", ")}`
    return yield* new ToolError({ message: `A permission rule denies this call (${what}).` })
  }
  for (const [index, { permission, patterns, always, unsure, metadata = {} }] of all.entries()) {
    if (actions[index] !== "ask") continue
    // A literal `*` must not become a wildcard, and what was not understood cannot be allowed for always.
    const literal = patterns.map((pattern) => pattern.replaceAll("*", "?"))
    const request = { permission, patterns, always: unsure ? [] : (always ?? literal) }
    const asking = { _tag: "Permission", ...request, metadata: storable(services, metadata) } as const
    // An answer holds only for what the person was shown, which may have changed by the time of a restart.
    const key = JSON.stringify([permission, patterns, Hash.string(JSON.stringify(asking.metadata))])
    const answer = yield* askPerson(job, partID, key, asking)
    if (answer._tag !== "Allowed") return yield* new ToolError({ message: "The user did not allow this." })
  }
})
