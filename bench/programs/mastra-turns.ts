/** Prints Mastra's turns a second in process, with its memory on LibSQL as that comes. */
import { programInput } from "../harness/program.js"
import { SdkModel } from "../harness/sdk-model.js"
import { type Conversation, type Rounds, spoken, turnRate } from "../harness/turn-rate.js"

interface Stored {
  role: string
  content: { parts: Array<{ type: string; text?: string }> }
}

const { database, rounds, folder } = programInput<Rounds & { folder: string }>()
process.env.MASTRA_TELEMETRY_DISABLED = "1"
// It is installed outside the project, so its types are not at hand.
const load = (name: string) => import(Bun.resolveSync(`@mastra/${name}`, folder))
const { Agent } = await load("core/agent")
const { LibSQLStore } = await load("libsql")
const { Memory } = await load("memory")

const model = new SdkModel()
const memory = new Memory({
  storage: new LibSQLStore({ id: "bench", url: `file:${database}` }),
  options: { generateTitle: false },
})
const agent = new Agent({ id: "bench", name: "bench", instructions: "Answer.", model, memory })

async function create(): Promise<Conversation> {
  const resource = "bench"
  const { id: thread } = await memory.createThread({ resourceId: resource, title: "check" })
  return {
    turn: async (text) => (await agent.stream(text, { memory: { thread, resource } })).getFullOutput(),
    async stored() {
      const { messages }: { messages: Stored[] } = await memory.recall({ threadId: thread, resourceId: resource })
      return spoken(messages.map(({ role, content }) => ({ role, content: content.parts })))
    },
  }
}

console.log(await turnRate(rounds, create, () => model.calls))
process.exit()
