/** Text that outlives the page: drafts and preferences. */
import { useSyncExternalStore } from "preact/compat"

// A browser may refuse storage, or run out of it. Then a value lasts as long as the page.
const unsaved = new Map<string, string>()
const listeners = new Set<() => void>()

const subscribe = (listener: () => void) => {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}

export const load = (key: string): string => {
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
  listeners.forEach((listener) => listener())
}

export const useSaved = (key: string): readonly [string, (value: string) => void] => [
  useSyncExternalStore(subscribe, () => load(key)),
  (value) => save(key, value),
]

type Fields = Readonly<Record<string, string>>

/** Several texts under one key. Setting one to `undefined` removes it. */
export const useSavedFields = (key: string): readonly [Fields, (name: string, value: string | undefined) => void] => {
  const set = (name: string, value: string | undefined) => {
    const fields = new URLSearchParams(load(key))
    if (value === undefined) fields.delete(name)
    else fields.set(name, value)
    save(key, fields.toString())
  }
  return [Object.fromEntries(new URLSearchParams(useSaved(key)[0])), set]
}
