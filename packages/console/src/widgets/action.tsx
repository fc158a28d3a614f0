/** The button for whatever changes something on the server. */
import type { ComponentChildren } from "preact"
import { useLayoutEffect, useState } from "preact/hooks"
import { noticeMillis } from "../deliberate.js"
import { attempt } from "./toasts.js"

interface Props {
  readonly run: () => Promise<unknown>
  /** What it acts on, or what decides its place. When that changes, it is as if it had just appeared. */
  readonly subject?: string
  /** For a button that is only an icon. */
  readonly label?: string
  readonly class?: string
  /** Enter in a field of its form presses it. */
  readonly submits?: boolean
  readonly disabled?: boolean
  readonly children: ComponentChildren
}

/** It takes no press until a person can have seen it, and none while the last is in flight. A failure is shown. */
export const Action = ({ run, subject = "", label, submits, disabled, children, ...props }: Props) => {
  const [seen, setSeen] = useState<string>()
  const [busy, setBusy] = useState(false)
  useLayoutEffect(() => {
    const timer = setTimeout(setSeen, noticeMillis, subject)
    return () => clearTimeout(timer)
  }, [subject])
  const waits = busy || seen !== subject
  const press = (event: Event) => {
    event.preventDefault()
    if (waits) return
    setBusy(true)
    attempt(run().finally(() => setBusy(false)))
  }
  // Unlike `disabled`, `aria-disabled` keeps the focus where it is.
  return (
    <button
      type={submits ? "submit" : "button"}
      class={props.class}
      aria-label={label}
      title={label}
      aria-disabled={waits}
      disabled={disabled}
      onClick={press}
    >
      {children}
    </button>
  )
}
