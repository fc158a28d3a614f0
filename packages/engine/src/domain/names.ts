/** The names under which the journal finds a commit. No message id begins as the others do, so none can collide. */
import { SessionEvent } from "./events.js"

export const inputName = (tenant: string | undefined, messageID: string): string =>
  tenant === undefined ? messageID : JSON.stringify(tenant) + messageID

export const requestName = (requestID: string): string => `!${requestID}`

export const keyName = (tenant: string | undefined, key: string): string => JSON.stringify([tenant ?? null, key])

export const namesIn = (events: ReadonlyArray<SessionEvent>, tenant: string | undefined): ReadonlyArray<string> =>
  events.flatMap((event) => {
    if (event._tag === "InputAccepted") return [inputName(tenant, event.input.id)]
    if (event._tag === "Asked") return [requestName(event.asked.request.id)]
    if (event._tag === "CallDeferred") return [requestName(event.call.id)]
    return event._tag === "Created" && event.key !== undefined ? [keyName(tenant, event.key)] : []
  })
