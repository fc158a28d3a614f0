/** A turn of 20 tool steps. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { storedText } from "../harness/api.js"
import { textOf } from "../harness/model.js"
import { range } from "../harness/numbers.js"
import { check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

export const tools = workload({
  units: { step: "ms", cpu_per_step: "ms" },
  targets: { step: 10 },
  async run(rig) {
    await rig.startWarm()
    const { api, model, server } = rig
    // A different file each step: the same call repeated would trip a loop guard.
    const files = range(20).map((step) => ({
      path: join(server.project, `note-${step}.txt`),
      text: `content-${step}-end`,
    }))
    for (const file of files) writeFileSync(file.path, `${file.text}\n`)
    const prepare = (): Promise<string> => {
      model.play((_, reply, step) =>
        (files[step] ? reply.tool("read", { filePath: files[step].path }) : reply.text("all read")).done(),
      )
      return api.createSession()
    }
    const turn = (session: string): Promise<unknown> => api.prompt(session, "read the notes")
    const verify = async (session: string): Promise<void> => {
      check(
        model.calls.length === files.length + 1,
        `${files.length} tool steps made ${model.calls.length} model calls`,
      )
      check(
        files.every((file, step) =>
          textOf(model.calls[step + 1]?.messages.findLast((m) => m.role === "tool")).includes(file.text),
        ),
        "the model was not shown a file's text",
      )
      const messages = await api.messages(session)
      const completed = messages
        .flatMap((m) => m.parts)
        .filter((part) => part.type === "tool" && part.state?.status === "completed")
      check(
        completed.length === files.length,
        `${completed.length} of ${files.length} tool parts are stored as completed`,
      )
      check(storedText(messages.at(-1)) === "all read", "the final reply is not stored")
    }
    await turn(await prepare())
    const { wallMs, cpuMs } = await rig.cost(prepare, turn, verify)
    return { step: wallMs / files.length, cpu_per_step: cpuMs / files.length }
  },
})
