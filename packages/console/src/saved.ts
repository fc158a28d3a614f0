/** Text that outlives the page: drafts and preferences. */
import { useState } from "preact/hooks"

// A browser may refuse storage, or run out of it. Then a value lasts as long as the page.
const unsaved = new Map<string, string>()

const load = (key: string): string => {
  try {
    return unsaved.get(key) ?? localStorage.getItem(`keelson:${key}`) ?? ""
  } catch {
    return ""
  }
}

export const save = (key: string, value: string): void => {
  try {
    if (value === "") localStorage.removeItem(`keelson:${key}`)
    else localStorage.setItem(`keelson:${key}`, value)
    unsaved.delete(key)
  } catch {
    unsaved.set(key, value)
  }
}

/** `key` must not change while the component lives. */
export const useSaved = (key: string): readonly [string, (value: string) => void] => {
  const [value, setValue] = useState(() => load(key))
  const update = (next: string) => {
    save(key, next)
    setValue(next)
  }
  return [value, update]
}
