/** A disclosure whose content is not drawn until it is open. */
import type { ComponentChildren } from "preact"
import { useState } from "preact/hooks"

interface Props {
  readonly class: string
  readonly summary: ComponentChildren
  /** Followed until a person chooses. */
  readonly open?: boolean
  readonly children: ComponentChildren
}

export const Fold = (props: Props) => {
  const [chosen, choose] = useState<boolean>()
  const open = chosen ?? props.open ?? false
  return (
    <details
      class={`fold ${props.class}`}
      open={open}
      onToggle={({ currentTarget }) => currentTarget.open !== open && choose(!open)}
    >
      <summary>{props.summary}</summary>
      {open && props.children}
    </details>
  )
}
