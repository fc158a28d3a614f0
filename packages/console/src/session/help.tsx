/** What `/help` shows. */
import { Dialog } from "../widgets/dialog.js"
import { attachmentLimits } from "./attachments.js"
import type { Command } from "./sending.js"

type Rows = ReadonlyArray<readonly [term: string, meaning: string | undefined]>

const writing: Rows = [
  ["@file", "Finds a file and sends it along. @file#10-20 sends those lines."],
  ["!command", "Runs a shell command, and shows the agent its output."],
  ["\\! or \\/", "Starts a plain prompt with that sign."],
  ["Drop, paste", `Attaches files. ${attachmentLimits}.`],
]

const keys: Rows = [
  ["Enter", "Sends the prompt. On a touch screen it starts a new line."],
  ["Shift+Enter", "Starts a new line."],
  ["↑ ↓ Tab", "Choose from the list of files or commands."],
  ["Ctrl+K, ⌘K", "Goes to the list of sessions. Type to filter it, and choose with ↑ ↓ and Enter."],
  ["Esc", "Closes whatever is open. Otherwise it stops the run, and holds the queue."],
]

const deliveries: Rows = [
  ["auto", "Decides from your words. It is chosen again after each prompt."],
  ["steer", "Joins the work in hand at its next step."],
  ["queue", "Waits until the work in hand is done."],
  ["interrupt", "Stops the work in hand, and takes its place."],
  ["if_idle", "Is refused unless the session is idle."],
]

const Section = ({ title, rows }: { title: string; rows: Rows }) => (
  <section class="help">
    <h3>{title}</h3>
    <dl>{rows.map(([term, meaning]) => [<dt>{term}</dt>, <dd>{meaning}</dd>])}</dl>
  </section>
)

export const Help = ({ commands, close }: { commands: ReadonlyArray<Command>; close: () => void }) => (
  <Dialog title="Help" onClose={close}>
    <Section title="In a prompt" rows={writing} />
    <Section
      title="Commands"
      rows={commands.map(({ name, hints = [], description }) => [[`/${name}`, ...hints].join(" "), description])}
    />
    <Section title="Keys" rows={keys} />
    <Section title="Delivery" rows={deliveries} />
  </Dialog>
)
