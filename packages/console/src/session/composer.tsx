/** Where prompts are written. */
import { formatModelRef, parseModelRef } from "keelson/protocol"
import type * as P from "keelson/protocol"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { useSaved } from "../saved.js"
import type { Catalog } from "../store.js"
import { Icon } from "../widgets/icon.js"
import { attempt } from "../widgets/toasts.js"
import { Unsent } from "./unsent.js"

interface Props {
  readonly id?: string
  readonly info?: P.SessionInfo | undefined
  readonly catalog: Catalog | undefined
  /** Present while there is a run to stop. */
  readonly stop?: (() => void) | undefined
  /** The draft is cleared once this resolves. */
  readonly send: (prompt: P.Prompt) => Promise<void>
}

const deliveries: ReadonlyArray<P.Delivery> = ["auto", "steer", "queue", "interrupt", "if_idle"]
const hasKeyboard = matchMedia("(pointer: fine)").matches || navigator.maxTouchPoints === 0

const Picker = <A extends string>(props: {
  label: string
  value: A
  options: ReadonlyArray<A>
  pick: (value: A) => void
}) => {
  const options = props.options.includes(props.value) ? props.options : [props.value, ...props.options]
  return (
    <select
      aria-label={props.label}
      title={props.label}
      value={props.value}
      onChange={(event) => props.pick(options[event.currentTarget.selectedIndex] ?? props.value)}
    >
      {options.map((option) => (
        <option value={option}>{option || "default agent"}</option>
      ))}
    </select>
  )
}

export const Composer = ({ id = "", info, catalog, stop, send }: Props) => {
  const [text, setText] = useSaved(`draft:${id}`)
  const [delivery, setDelivery] = useState<P.Delivery>("auto")
  const [agent, setAgent] = useState("")
  const [model, setModel] = useState("")
  const input = useRef<HTMLTextAreaElement>(null)
  const sending = useRef(false)
  useLayoutEffect(() => {
    if (hasKeyboard) input.current?.focus()
  }, [])

  const submit = (event: Event) => {
    event.preventDefault()
    if (text.trim() === "" || sending.current) return
    sending.current = true
    const sent = send({ text, delivery, agent: agent || undefined, model: parseModelRef(model) })
    setDelivery("auto")
    attempt(sent.then(() => setText("")).finally(() => (sending.current = false)))
  }
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Enter" && hasKeyboard && !event.shiftKey && !event.isComposing) submit(event)
  }
  const edit = (draft: string) => {
    setText([draft, text].filter(Boolean).join("\n\n"))
    input.current?.focus()
  }
  const usual = info?.model ? { ...info.model, modelID: info.model.id } : catalog?.defaultModel
  return (
    <>
      <Unsent id={id} edit={edit} />
      <form class="composer" onSubmit={submit}>
        <textarea
          ref={input}
          aria-label="Prompt"
          placeholder={stop ? "Steer, redirect or queue more work…" : "Send a prompt…"}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKey}
        />
        <div class="controls">
          {catalog && usual && (
            <>
              <Picker
                label="Agent"
                value={agent || (info?.agent ?? "")}
                options={catalog.agents.map(({ name }) => name)}
                pick={setAgent}
              />
              <Picker
                label="Model"
                value={model || formatModelRef(usual)}
                options={catalog.models.map(formatModelRef)}
                pick={setModel}
              />
            </>
          )}
          {id && <Picker label="Delivery" value={delivery} options={deliveries} pick={setDelivery} />}
          <span class="spacer" />
          {stop && (
            <button type="button" onClick={stop}>
              Stop <kbd>Esc</kbd>
            </button>
          )}
          <button class="primary square" aria-label="Send" disabled={text.trim() === ""}>
            <Icon name="up" />
          </button>
        </div>
      </form>
    </>
  )
}
