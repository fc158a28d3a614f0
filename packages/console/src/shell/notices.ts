/** Tells a person of a notice: a toast, and a desktop notification if they are looking elsewhere. */
import type * as P from "keelson/protocol"
import { go, linkTo } from "../route.js"
import { client } from "../store.js"
import { toast } from "../widgets/toasts.js"

const kinds = {
  finished: { title: "Finished", tone: "good" },
  failed: { title: "Failed", tone: "bad" },
  needs_you: { title: "Needs you", tone: "warn" },
} as const

export const notificationPermission = (): NotificationPermission =>
  "Notification" in globalThis ? Notification.permission : "denied"

export const announce = (notice: P.Notice): void => {
  const { title, tone } = kinds[notice.kind]
  const session = client.getSnapshot().sessions?.find(({ id }) => id === notice.sessionID)
  const body = [session?.title, notice.message].filter(Boolean).join("\n")
  const link = linkTo(notice.sessionID)
  toast({ title, tone, body, link })
  if (document.hasFocus() || notificationPermission() !== "granted") return
  try {
    new Notification(title, { body, tag: notice.id }).onclick = () => {
      focus()
      go(link)
    }
  } catch {
    // Phones allow notifications only from a service worker. The toast has to do.
  }
}
