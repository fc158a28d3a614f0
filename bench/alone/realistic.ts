/** Eight coding sessions at once. Each turn brings a picture and reads ten files of 20 KB, so their contexts fill up. */
import { randomBytes } from "node:crypto"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { crc32, deflateSync } from "node:zlib"
import { storedText } from "../harness/api.js"
import { textOf } from "../harness/model.js"
import { range, timed } from "../harness/numbers.js"
import { configFor } from "../harness/server.js"
import { check, present } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

const [sessions, readsEach, side] = [8, 10, 256]

const chunk = (type: string, data: Buffer): Buffer => {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)])
  bytes.writeUInt32BE(data.length)
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4)
  return bytes
}

/** A PNG of noise, about 200 KB, and unlike any other. */
const picture = () => {
  const header = Buffer.from([0, 0, side >> 8, side & 255, 0, 0, side >> 8, side & 255, 8, 2, 0, 0, 0])
  const rows = Buffer.concat(range(side).flatMap(() => [Buffer.alloc(1), randomBytes(3 * side)]))
  const chunks = [chunk("IHDR", header), chunk("IDAT", deflateSync(rows)), chunk("IEND", Buffer.alloc(0))]
  const png = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks])
  return { type: "file", mime: "image/png", url: `data:image/png;base64,${png.toString("base64")}` }
}

export const realistic = workload({
  units: { rate: "steps/s", cpu_per_step: "ms", peak_rss: "MB" },
  async run(rig, scaled) {
    const { api, model, server } = rig
    const modalities = { input: ["text", "image"], output: ["text"] }
    server.configure(configFor(model.url, { attachment: true, modalities, limit: { context: 128_000, output: 8_000 } }))
    await rig.startWarm()
    const files = range(readsEach).map((index) => join(server.project, `module-${index}.ts`))
    for (const file of files)
      writeFileSync(
        file,
        range(250)
          .map(() => `// ${randomBytes(38).toString("hex")}\n`)
          .join(""),
      )

    const reads = new Map<string, number>()
    let [summaries, pictured] = [0, 0]
    model.play(({ messages, hasTools }, reply) => {
      // Held calls would hold every picture.
      model.calls = []
      const text = messages.map(textOf).join("\n")
      const job = present(text.match(/job-\d+-\d+/g)?.at(-1), "the name of the job")
      const tokens = Math.ceil(text.length / 4)
      if (!hasTools) return (summaries++, reply.text(`The work in hand is ${job}.`).done("stop", tokens))
      const done = reads.get(job) ?? 0
      const last = messages.findLast(({ role }) => role === "user")?.content
      if (done === 0 && Array.isArray(last) && last.some(({ type }) => type === "image_url")) pictured++
      reads.set(job, done + 1)
      const filePath = files[done]
      return (filePath ? reply.tool("read", { filePath }) : reply.text(`${job} is done`)).done(undefined, tokens)
    })

    const turnsEach = scaled(6)
    const ids = await rig.sessions(sessions)
    const pictures = ids.map(() => range(turnsEach).map(picture))
    const converse = async (id: string, index: number) => {
      for (const [turn, shown] of present(pictures[index], "the pictures").entries()) {
        const job = `job-${index}-${turn}`
        const { body } = await api.prompt(id, "", { parts: [{ type: "text", text: `Review for ${job}` }, shown] })
        check(storedText(body) === `${job} is done`, `a turn gave ${JSON.stringify(body).slice(0, 200)}`)
      }
    }
    let peak_rss = 0
    const sampler = setInterval(() => (peak_rss = Math.max(peak_rss, server.usage().rssMb)), 100)
    const before = server.usage().cpuMs
    const ms = await timed(() => Promise.all(ids.map(converse))).finally(() => clearInterval(sampler))
    const cpuMs = server.usage().cpuMs - before

    const turns = sessions * turnsEach
    check(pictured === turns, `the model saw ${pictured} of ${turns} pictures`)
    check(turnsEach < 3 || summaries >= sessions, `there were only ${summaries} compactions`)
    for (const id of ids) {
      const parts = (await api.messages(id)).flatMap(({ parts }) => parts)
      const stored = parts.filter(({ state }) => state?.status === "completed").length
      check(stored === turnsEach * readsEach, `${stored} of ${turnsEach * readsEach} reads are stored`)
    }
    const steps = turns * (readsEach + 1)
    return { rate: (steps * 1000) / ms, cpu_per_step: cpuMs / steps, peak_rss }
  },
})
