/** Shows what going back would do, and lets a person pick among the changes that may be their own. */
import { type ChangeGroup, type Choose, groupChanges, spelledOut } from "keelson/client"
import { render } from "preact"
import { useState } from "preact/hooks"
import { Action } from "../widgets/action.js"
import { Dialog } from "../widgets/dialog.js"

interface Props {
  readonly groups: ReadonlyArray<ChangeGroup>
  readonly done: (picked: ReadonlyArray<string> | undefined) => void
}

const Review = ({ groups, done }: Props) => {
  const [picked, setPicked] = useState<ReadonlyArray<string>>([])
  const toggle = (name: string) =>
    setPicked((all) => (all.includes(name) ? all.filter((other) => other !== name) : [...all, name]))
  return (
    <Dialog title="Go back?" onClose={() => done(undefined)}>
      {groups.map(({ action, heading, changes }) => (
        <fieldset key={action} class="review">
          <legend>{heading}</legend>
          {changes.map(({ name, reason }) => {
            const words = (
              <span>
                <code>{spelledOut(name)}</code> {reason && <small class="muted">{spelledOut(reason)}</small>}
              </span>
            )
            if (action !== "pick") return words
            return (
              <label class="option">
                <input type="checkbox" checked={picked.includes(name)} onChange={() => toggle(name)} />
                {words}
              </label>
            )
          })}
        </fieldset>
      ))}
      <div class="actions">
        <button onClick={() => done(undefined)}>Cancel</button>
        <Action class="primary" run={async () => done(picked)}>
          Go back
        </Action>
      </div>
    </Dialog>
  )
}

/** It has a root of its own, since the message whose button opened it can go away meanwhile. */
export const review: Choose = (changes) =>
  new Promise((resolve) => {
    const root = document.body.appendChild(document.createElement("div"))
    const leave = () => done(undefined)
    const done: Props["done"] = (picked) => {
      removeEventListener("hashchange", leave)
      render(null, root)
      root.remove()
      resolve(picked)
    }
    addEventListener("hashchange", leave)
    render(<Review groups={groupChanges(changes)} done={done} />, root)
  })
