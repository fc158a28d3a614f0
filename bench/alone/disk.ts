/**
 * The database's growth as a share of its allowance: three times the bytes of text and tool output, plus 2 KB a step.
 * A tool call's arguments count as text, since the model wrote them.
 */
import { Database } from "bun:sqlite"
import { join } from "node:path"
import { storedText } from "../harness/api.js"
import { range } from "../harness/numbers.js"
import type { Rig } from "../harness/rig.js"
import { check, present } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

interface Content {
  bytes: number
  steps: number
}

const stepsEach = 20

/** Counts pages, so that what is still in the write-ahead log is included once. */
function sizeOf(path: string): number {
  using database = new Database(path, { readonly: true })
  const size = database.query<{ bytes: number }, []>(
    "select page_count * page_size as bytes from pragma_page_count, pragma_page_size",
  )
  return present(size.get(), "the database's size").bytes
}

const lines = (count: number): string[] => range(count).map(() => `export const id = "${crypto.randomUUID()}"\n`)

async function textTurns(rig: Rig, session: string, length: number): Promise<Content> {
  for (const _ of range(stepsEach)) await rig.turn(session, length)
  await rig.verify()
  return { bytes: Buffer.byteLength((await rig.api.messages(session)).map(storedText).join("")), steps: stepsEach }
}

async function toolSteps(
  { api, model }: Rig,
  session: string,
  tool: string,
  inputs: Array<Record<string, string>>,
): Promise<Content> {
  model.play((_, reply, step) => (inputs[step] ? reply.tool(tool, inputs[step]) : reply.text("done")).done())
  await api.prompt(session, "change the files")
  const messages = await api.messages(session)
  const outputs = messages
    .flatMap(({ parts }) => parts)
    .flatMap(({ state }) => (state?.status === "completed" ? [state.output] : []))
  check(outputs.length === inputs.length, `${outputs.length} of ${inputs.length} ${tool} calls completed`)
  const texts = [...messages.map(storedText), ...inputs.flatMap((input) => Object.values(input)), ...outputs]
  return { bytes: Buffer.byteLength(texts.join("")), steps: inputs.length + 1 }
}

/** New files of 6 KB. */
async function writes(rig: Rig, session: string): Promise<Content> {
  const inputs = range(stepsEach).map((step) => ({
    filePath: join(rig.server.project, `${session}-${step}.ts`),
    content: lines(100).join(""),
  }))
  const content = await toolSteps(rig, session, "write", inputs)
  for (const input of inputs) check((await Bun.file(input.filePath).text()) === input.content, "a file was not written")
  return content
}

/** One line at a time, in a file of 29 KB. */
async function edits(rig: Rig, session: string): Promise<Content> {
  const [filePath, original] = [join(rig.server.project, `${session}.ts`), lines(500)]
  await Bun.write(filePath, original.join(""))
  const inputs = original
    .slice(100, 100 + stepsEach)
    .map((oldString) => ({ filePath, oldString, newString: lines(1).join("") }))
  const content = await toolSteps(rig, session, "edit", inputs)
  const edited = await Bun.file(filePath).text()
  check(
    inputs.every(({ newString }) => edited.includes(newString)),
    "an edit was not made",
  )
  return content
}

const allowance = { atMost: 100 }

export const disk = workload({
  units: { tiny_turns: "%", long_turns: "%", writes: "%", edits: "%" },
  limits: { tiny_turns: allowance, long_turns: allowance, writes: allowance, edits: allowance },
  async run(rig, scaled) {
    const database = join(rig.server.root, "disk.db")
    await rig.startWarm({ KEELSON_DATABASE: database })
    const share = async (fill: (rig: Rig, session: string) => Promise<Content>): Promise<number> => {
      const before = sizeOf(database)
      let allowed = 0
      for (const session of await rig.sessions(scaled(10))) {
        const { bytes, steps } = await fill(rig, session)
        allowed += 3 * bytes + 2_048 * steps
      }
      return (100 * (sizeOf(database) - before)) / allowed
    }
    return {
      tiny_turns: await share((_, session) => textTurns(rig, session, 0)),
      long_turns: await share((_, session) => textTurns(rig, session, 10_000)),
      writes: await share(writes),
      edits: await share(edits),
    }
  },
})
