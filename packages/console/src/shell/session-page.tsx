/** One session: its transcript, what it waits for, the composer and the side panel. */
import { inPlainWords, meterOf, type OpenSession } from "keelson/client"
import { describeSleep } from "#internal/protocol"
import { useLayoutEffect, useState } from "preact/hooks"
import { onSpareEscape } from "../deliberate.js"
import { DeadEnd } from "./dead-end.js"
import { type Catalog, client, useClient } from "../store.js"
import { Transcript } from "../transcript/transcript.js"
import { Countdown } from "../widgets/time.js"
import { attempt } from "../widgets/toasts.js"
import { Composer } from "../session/composer.js"
import { OutsideCalls } from "../session/deferred.js"
import { Header } from "../session/header.js"
import { Panel } from "../session/panel.js"
import { Queue, Scheduled } from "../session/queue.js"
import { Requests } from "../session/requests.js"
import { StrandedDraft } from "../session/stranded.js"

interface Props {
  readonly id: string
  readonly catalog: Catalog | undefined
}

const Ready = ({ id, catalog, view }: Props & { view: OpenSession }) => {
  const info = useClient((state) => state.sessions?.find((session) => session.id === id))
  const status = useClient((state) => state.statuses.get(id))
  const [panel, setPanel] = useState(() => matchMedia("(min-width: 1180px)").matches)
  // Stopping keeps the queue, so that a slip of the finger loses nothing that was typed.
  const stop = status && (() => attempt(client.abort(id, { keepQueue: true })))
  useLayoutEffect(() => onSpareEscape(() => stop?.()), [status])
  return (
    <>
      <Header id={id} info={info} meter={meterOf(info, view.messages, catalog)} togglePanel={() => setPanel(!panel)} />
      <div class="workspace">
        <div class="conversation">
          <Transcript id={id} view={view} working={status?.type === "busy" && !status.waiting} />
          <div class="dock">
            {status?.type === "retry" && (
              <section class="callout warn" role="status" aria-label="Retry">
                <strong>
                  {status.parked ? "Waiting for the quota to reset" : `Attempt ${status.attempt} failed`}. Retrying in{" "}
                  <Countdown until={status.next} />
                </strong>
                <p>{status.message}</p>
              </section>
            )}
            {describeSleep(status) && (
              <section class="callout" role="status" aria-label="Workflow">
                {describeSleep(status)}. You can send a message meanwhile.
              </section>
            )}
            <Requests id={id} />
            <OutsideCalls id={id} />
            <Queue id={id} queue={view.queue} working={status !== undefined} />
            <Scheduled id={id} inputs={view.scheduled} />
            <Composer id={id} info={info} catalog={catalog} stop={stop} />
          </div>
        </div>
        {panel && <Panel id={id} view={view} />}
      </div>
    </>
  )
}

export const SessionPage = ({ id, catalog }: Props) => {
  useLayoutEffect(() => client.open(id), [id])
  const view = useClient((state) => state.views.get(id))
  switch (view?.type) {
    case "ready":
      return <Ready id={id} catalog={catalog} view={view} />
    case "not-found":
      return (
        <DeadEnd title="Session not found" reason="It was deleted, or it belongs to another server.">
          <StrandedDraft id={id} />
        </DeadEnd>
      )
    case "failed":
      return (
        <DeadEnd
          title="This session did not load"
          reason={inPlainWords(view.problem)}
          retry={() => client.reload(id)}
        />
      )
    default:
      return (
        <p class="centered muted" role="status">
          Loading…
        </p>
      )
  }
}
