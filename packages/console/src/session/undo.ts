/** Undo and redo, which move a prompt between the transcript and the composer. */
import { draftFor } from "keelson/client"
import { load, save } from "../saved.js"
import { client } from "../store.js"
import { review } from "./review.js"
import { clearDraft, restoreDraft } from "./draft.js"

/** Whether the composer holds only what undo put there, which redo may then take out again. */
const isUntouched = (id: string): boolean => load(`draft:${id}`) === load(`undone:${id}`)

export const undo = async ({ sessionID, id }: { sessionID: string; id?: string }): Promise<void> => {
  const prompt = await client.undo(sessionID, id, { choose: review })
  const untouched = load(`draft:${sessionID}`) === "" || isUntouched(sessionID)
  restoreDraft(sessionID, { ...prompt, text: draftFor(prompt) })
  save(`undone:${sessionID}`, untouched ? load(`draft:${sessionID}`) : "")
}

export const redo = async (id: string): Promise<void> => {
  await client.redo(id)
  if (load(`undone:${id}`) !== "" && isUntouched(id)) clearDraft(id)
  save(`undone:${id}`, "")
}
