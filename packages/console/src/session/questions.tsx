/** The agent's questions. What has been answered so far outlives the dialog and the page. */
import type * as P from "keelson/protocol"
import { useRef, useState } from "preact/hooks"
import { isComposing } from "../deliberate.js"
import { save, useSavedFields } from "../saved.js"
import { client } from "../store.js"
import { Action } from "../widgets/action.js"

export const Questions = ({ request: { id, questions } }: { request: P.QuestionRequest }) => {
  const key = `answers:${id}`
  // Question 0 keeps its words in "0.words", and in "0" the numbers of its chosen options. Its words are the last option.
  const [fields, setField] = useSavedFields(key)
  const [tried, setTried] = useState(false)
  const form = useRef<HTMLFormElement>(null)
  const chosenIn = (index: number) => fields[index]?.split(",").filter(Boolean).map(Number) ?? []
  const wordsIn = (index: number) => fields[`${index}.words`] ?? ""
  const answers = questions.map(({ options }, index) =>
    chosenIn(index)
      .map((choice) => options[choice]?.label ?? wordsIn(index).trim())
      .filter(Boolean),
  )
  const choose = (index: number, choice: number, chosen: boolean) => {
    const others = questions[index]?.multiple ? chosenIn(index).filter((other) => other !== choice) : []
    setField(`${index}`, (chosen ? [...others, choice] : others).toSorted((a, b) => a - b).join())
  }
  const answer = async () => {
    const open = answers.findIndex((given) => given.length === 0)
    if (open < 0) return client.replyQuestion(id, answers).then(() => save(key, ""))
    setTried(true)
    form.current?.querySelectorAll("fieldset")[open]?.querySelector("input")?.focus()
  }
  return (
    <form ref={form} onKeyDown={(event) => event.key === "Enter" && isComposing(event) && event.preventDefault()}>
      {questions.map(({ header, question, options, multiple }, index) => {
        const box = (choice: number, label?: string) => (
          <input
            {...(multiple ? { type: "checkbox" } : { type: "radio" })}
            name={`q${index}`}
            aria-label={label}
            checked={chosenIn(index).includes(choice)}
            onChange={(event) => choose(index, choice, event.currentTarget.checked)}
          />
        )
        return (
          <fieldset>
            <legend>
              <span class="badge idle">{header}</span> {question}
            </legend>
            {options.map(({ label, description }, choice) => (
              <label class="option">
                {box(choice)}
                <span>
                  {label} <small class="muted">{description}</small>
                </span>
              </label>
            ))}
            <div class="option own">
              {box(options.length, "Something else")}
              <input
                aria-label={`Your own answer: ${header}`}
                placeholder="Type your own answer"
                value={wordsIn(index)}
                onInput={({ currentTarget: { value } }) => {
                  setField(`${index}.words`, value)
                  choose(index, options.length, true)
                }}
              />
            </div>
            {tried && answers[index]?.length === 0 && (
              <p class="missing" role="alert">
                This one still needs an answer.
              </p>
            )}
          </fieldset>
        )
      })}
      <div class="actions">
        <Action run={() => client.rejectQuestion(id).then(() => save(key, ""))}>Decline</Action>
        <Action class="primary" submits run={answer}>
          Answer
        </Action>
      </div>
    </form>
  )
}
