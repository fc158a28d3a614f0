/** A native modal dialog: the browser traps focus in it and gives focus back. */
import type { ComponentChildren } from "preact"
import { useId, useLayoutEffect, useRef } from "preact/hooks"
import { IconButton } from "./icon.js"

export const Dialog = (props: { title: string; onClose: () => void; children: ComponentChildren }) => {
  const ref = useRef<HTMLDialogElement>(null)
  const heading = useRef<HTMLHeadingElement>(null)
  const id = useId()
  useLayoutEffect(() => {
    const dialog = ref.current
    dialog?.showModal()
    // It may open while a person types, and their next Enter or space must not press a button.
    heading.current?.focus()
    return () => dialog?.close()
  }, [])
  return (
    <dialog ref={ref} aria-labelledby={id} onCancel={props.onClose}>
      <header>
        <h2 id={id} ref={heading} tabIndex={-1}>
          {props.title}
        </h2>
        <IconButton icon="close" label="Close" onClick={props.onClose} />
      </header>
      {props.children}
    </dialog>
  )
}
