/** Tells what a person meant from a slip: a second click, a held key, or a key that was aimed at something else. */

/** Longer than a double click, and than it takes to notice that something has appeared. */
export const noticeMillis = 500
const escapeMillis = 1000
const pauseMillis = 3000

/** Whatever Escape closes. */
const layers = 'dialog[open], [data-drawer="true"], [role="listbox"]'

let escapeSpentAt = -Infinity
let typedAt = -Infinity

const isIn = ({ target }: Event, selector: string) => target instanceof Element && target.closest(selector) !== null

const ignore = (event: Event): void => {
  event.preventDefault()
  event.stopImmediatePropagation()
}

/** Safari ends a composition before the key that ended it, and tells only by that key's code. */
export const isComposing = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === 229

/** Says that something has just closed, so that an Escape that was aimed at it stops no run. */
export const spendEscape = (): void => void (escapeSpentAt = performance.now())

/** Guards the whole page, since a second click lands on whatever the first one uncovered. */
export const ignoreSlips = (): void => {
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Enter" && event.repeat && !event.shiftKey) ignore(event)
    if (event.key === "Escape" && (isComposing(event) || document.querySelector(layers))) spendEscape()
  }
  document.addEventListener("click", (event) => event.detail > 1 && isIn(event, "button") && ignore(event), true)
  addEventListener("keydown", onKey, true)
  addEventListener("input", () => (typedAt = performance.now()), true)
}

/** Calls `stop` on an Escape that can mean nothing else. Gives the function that undoes it. */
export const onSpareEscape = (stop: () => void): (() => void) => {
  const onKey = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || event.repeat) return
    const inConversation = event.target === document.body || (isIn(event, "main") && !isIn(event, "input, select"))
    if (event.defaultPrevented || !inConversation) spendEscape()
    else if (performance.now() - escapeSpentAt > escapeMillis) stop()
  }
  addEventListener("keydown", onKey)
  return () => removeEventListener("keydown", onKey)
}

export const focusedField = (): HTMLInputElement | HTMLTextAreaElement | null =>
  document.querySelector("textarea:focus, input:read-write:focus")

export const isMidSentence = (): boolean => Boolean(focusedField()?.value) && performance.now() - typedAt < pauseMillis
