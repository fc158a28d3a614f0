/** The demo model's script: a keyword, a line of the menu and a scene for each thing to try. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type ModelEvent, ProviderFault, type ToolDefinition, type ToolExchange } from "keelson/engine"
import type { Metadata } from "keelson/protocol"

export interface Cue {
  /** The person's newest message, and the tool calls made since. */
  readonly prompt: string
  readonly results: ReadonlyArray<ToolExchange>
  readonly tools: ReadonlyArray<ToolDefinition>
  /** Counts from 1. */
  readonly attempt: number
}

type Lines = Stream.Stream<ModelEvent, ProviderFault>
type Scene = (cue: Cue) => Lines

const text = (text: string): Lines => Stream.succeed({ type: "text", text })
const say = (words: string): Lines => Stream.concat(text(words), Stream.succeed({ type: "finish", reason: "stop" }))
const after = (millis: number, lines: Lines): Lines => Stream.unwrap(Effect.as(Effect.sleep(millis), lines))

const call = (cue: Cue, words: string, name: string, input: Metadata): Lines =>
  cue.tools.some((tool) => tool.name === name)
    ? Stream.fromArray<ModelEvent>([
        { type: "text", text: words },
        { type: "tool-call", callID: `call_demo_${cue.results.length + 1}`, name, arguments: JSON.stringify(input) },
        { type: "finish", reason: "tool-calls" },
      ])
    : say(`This part of the script needs the \`${name}\` tool, which this agent does not have.`)

const tooManyRequests = (code: string, message: string, headers: Record<string, string> = {}): Lines =>
  Stream.fail(
    new ProviderFault({
      stage: "response",
      status: 429,
      headers: { "x-request-id": "req_demo", ...headers },
      body: { error: { type: code, code, message } },
    }),
  )

const slowSteps = 30
const slow: Scene = () =>
  text('A scripted job of 30 seconds. Send "stop, say hello instead", or kill the server and start it again.\n\n').pipe(
    Stream.concat(
      Stream.flatMap(Stream.range(1, slowSteps), (n) => after(1000, text(`- step ${n} of ${slowSteps}\n`))),
    ),
    Stream.concat(say("\nThe slow job is done.")),
  )

const chores = ["Lay the keel", "Raise the frames", "Plank the hull"]
const todos: Scene = (cue) => {
  const done = cue.results.length
  if (done > chores.length) return say("All three scripted todos are done.")
  const list = chores.map((content, index) => ({
    content,
    status: index < done ? "completed" : index === done ? "in_progress" : "pending",
    priority: "medium",
  }))
  const words = done === 0 ? "Here is a scripted plan. Redirect me and it is retired." : `Done: ${chores[done - 1]}.`
  return after(done === 0 ? 0 : 2000, call(cue, words, "todowrite", { todos: list }))
}

const tool: Scene = (cue) => {
  const [result] = cue.results
  if (result === undefined) return call(cue, "Listing this session's directory.", "glob", { pattern: "*" })
  const start = result.output.split("\n", 10).map((line) => `    ${line}`)
  return say(`The tool ${result.isError ? "failed" : "answered"}. Its output begins:\n\n${start.join("\n")}`)
}

const rateLimit: Scene = ({ attempt }) =>
  attempt < 3
    ? tooManyRequests("rate_limit_exceeded", "Scripted rate limit reached. Please try again in 2s.", {
        "retry-after": "2",
      })
    : say("The third try got through. keelson waited the two seconds that each scripted refusal asked for.")

const quota: Scene = () =>
  tooManyRequests(
    "insufficient_quota",
    "Scripted failure: you exceeded your current quota. Check your plan and billing.",
  )

const reset = { stage: "stream", status: 200, transport: "reset", code: "ECONNRESET", detail: "Scripted cut" } as const
const cut: Scene = ({ attempt }) =>
  attempt === 1
    ? Stream.concat(text("This reply will be cut off in the midd"), after(1000, Stream.fail(new ProviderFault(reset))))
    : say("The scripted stream was cut, so keelson asked again. The half reply is gone, and this one is whole.")

const script: ReadonlyArray<{ keyword: string; heard: RegExp; shows: string; scene: Scene }> = [
  { keyword: "slow", heard: /\bslow\b/i, shows: "a long job to redirect, abort or crash", scene: slow },
  { keyword: "todos", heard: /\btodos?\b/i, shows: "a plan, worked through", scene: todos },
  { keyword: "tool", heard: /\btools?\b/i, shows: "a tool call", scene: tool },
  { keyword: "rate limit", heard: /\brate[ -]?limit/i, shows: "two refusals, then an answer", scene: rateLimit },
  { keyword: "quota", heard: /\bquota\b/i, shows: "a failure that is not retried", scene: quota },
  { keyword: "cut", heard: /\bcut\b/i, shows: "a broken stream that recovers", scene: cut },
]

const menu: Scene = () =>
  say(
    [
      "Hello. I am keelson's demo model: a script, not an AI. Send one of these to see what the engine does:",
      script.map(({ keyword, shows }) => `- \`${keyword}\`: ${shows}`).join("\n"),
      "For a real model, set ANTHROPIC_API_KEY or OPENAI_API_KEY, and OPENAI_BASE_URL for a compatible server.",
    ].join("\n\n"),
  )

/** The last keyword wins, and "stop the slow job" asks for no slow job. */
export const sceneFor = (prompt: string): Scene => {
  const wanted = prompt.replace(/\b(stop|cancel|abort|forget)\b[^,.;:!\n]*/gi, "")
  const heard = script.filter((row) => row.heard.test(wanted))
  return heard.toSorted((a, b) => wanted.search(b.heard) - wanted.search(a.heard))[0]?.scene ?? menu
}
