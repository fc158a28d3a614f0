/** A list that narrows as the person types. */
import { fuzzyFilter, Input, matchesKey, type SelectItem, SelectList } from "@earendil-works/pi-tui"
import { plainLine } from "../terminal/plain-text.js"
import { bold, dim, type Lines, listTheme, row } from "./style.js"

export interface Choice {
  readonly label: string
  readonly description?: string | undefined
  readonly choose: () => unknown
}

const listKeys = ["up", "down", "pageUp", "pageDown"] as const

export class Picker {
  readonly #title: string
  readonly #choices: ReadonlyArray<Choice>
  readonly #done: (choice: Choice | undefined) => void
  readonly #filter = new Input()
  #list: SelectList

  constructor(title: string, choices: ReadonlyArray<Choice>, done: (choice: Choice | undefined) => void) {
    this.#title = title
    this.#choices = choices
    this.#done = done
    this.#list = this.#matching()
  }

  handleInput(key: string): void {
    if (matchesKey(key, "escape") || matchesKey(key, "ctrl+c")) return this.#done(undefined)
    if (listKeys.some((name) => matchesKey(key, name))) return this.#list.handleInput(key)
    if (matchesKey(key, "enter")) {
      const item = this.#list.getSelectedItem()
      return item === null ? undefined : this.#done(this.#choices[Number(item.value)])
    }
    this.#filter.handleInput(key)
    this.#list = this.#matching()
  }

  render(width: number): Lines {
    return [
      row(this.#title, width, bold),
      ...this.#filter.render(width),
      ...(this.#list.getSelectedItem() === null ? [dim("  Nothing matches")] : this.#list.render(width)),
      row("Type to narrow · Enter chooses · Esc goes back", width, dim),
    ]
  }

  #matching(): SelectList {
    const items: Array<SelectItem> = this.#choices.map(({ label, description = "" }, index) => ({
      value: String(index),
      label: plainLine(label),
      description: plainLine(description),
    }))
    const matches = fuzzyFilter(items, this.#filter.getValue(), ({ label }) => label)
    return new SelectList(matches, 10, listTheme, { minPrimaryColumnWidth: 16, maxPrimaryColumnWidth: 48 })
  }
}
