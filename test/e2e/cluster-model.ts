/**
 * A model that knows which node calls it, by the key. A prompt's first word says what it does:
 * `work` logs a side effect, `ask` needs permission, `hold` stops after one delta, `block-NODE` never ends its tool there.
 */
import { call, FakeProvider, gate, say } from "keelson/testing"

const promptIn = ({ role, text }) => (role === "user" ? /\b(work|ask|hold|block-\w)_\d+/.exec(text)?.[0] : undefined)

const commandFor = (prompt, node) => {
  const effect = `echo ${prompt} >> effects.log`
  if (prompt.startsWith("work")) return `${effect}; sleep 0.05`
  if (prompt.startsWith("ask")) return `touch asked; ${effect}`
  if (prompt.startsWith(`block-${node}`)) return `${effect}; sleep 100 & echo $! > ${prompt}.pid; wait`
  return undefined
}

export const keyOf = (node) => `fake-key-0123456789-${node}`

export const startModel = async () => {
  const calls = []
  const reply = ({ messages, headers }) => {
    const at = messages.findLastIndex(promptIn)
    const [prompt, node] = [promptIn(messages[at]), headers.authorization.at(-1)]
    calls.push({ prompt, node })
    const hasResult = messages.slice(at).some(({ role }) => role === "tool")
    const command = hasResult ? undefined : commandFor(prompt, node)
    if (command) return call("bash", { command, description: "A side effect" })
    return [say("re: "), ...(prompt.startsWith("hold") ? [gate(prompt)] : []), say(`${prompt} by ${node}`)]
  }
  const { baseURL, open, close } = await FakeProvider.start({ steps: [], otherwise: reply })
  return {
    baseURL,
    /** The node behind each call for this prompt, in order. */
    callers: (prompt) => calls.filter((each) => each.prompt === prompt).map(({ node }) => node),
    /** Lets the prompt's replies finish, now and from now on. */
    release: (prompt) => void open(prompt),
    stop: close,
  }
}
