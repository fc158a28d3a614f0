/** The port for a host's hooks and budget. */
import * as Context from "effect/Context"
import type { Budget, Hooks } from "../domain/hooks.js"

export interface HostHooks extends Hooks {
  readonly budget?: Budget | undefined
}

export const HostHooks = Context.Reference<HostHooks>("keelson/HostHooks", { defaultValue: () => ({}) })

/** For what rests on the indexes and the usage that a journal may lack. */
export const needsMoreOfJournal = (feature: string): string =>
  `${feature} needs a journal that has \`usage\`, as the memory, SQLite and PostgreSQL journals do.`
