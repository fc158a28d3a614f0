/** Prints pi-durable's turns a second in process, on its own SQLite storage (`synchronous = NORMAL`) and fake provider. */
import { programInput } from "../harness/program.js"
import { answerTo } from "../harness/rig.js"
import { type Conversation, type Rounds, type Said, spoken, turnRate } from "../harness/turn-rate.js"

const { database, rounds, folder } = programInput<Rounds & { folder: string }>()
// It is installed outside the project, so its types are not at hand.
const load = (name: string) => import(Bun.resolveSync(`@earendil-works/${name}`, folder))
const { BACKGROUND_CONTEXT: context } = await load("chord/context")
const { createModels } = await load("pi-ai/models")
const { fauxAssistantMessage, fauxProvider } = await load("pi-ai/providers/faux")
const { createRegistry, Harness } = await load("pi-durable")
const { openNodeSqliteStorage } = await load("pi-durable/storage/sqlite/node")

const reply = ({ messages }: { messages: Said[] }): unknown =>
  fauxAssistantMessage(answerTo(spoken(messages).at(-1) ?? "nothing"))

// One delta a reply, as keelson's model gives.
const faux = fauxProvider({ tokenSize: { min: 1_000, max: 1_000 } })
const models = createModels()
models.setProvider(faux.provider)
const agent = { model: { provider: faux.getModel().provider, modelId: faux.getModel().id } }
const harness = await Harness.open(
  await openNodeSqliteStorage(database),
  { models, registry: createRegistry() },
  context,
)

async function create(): Promise<Conversation> {
  const conversation = await harness.createConversation({ ownership: { kind: "ownerless" }, agent }, context)
  return {
    async turn(content) {
      faux.appendResponses([reply])
      await (await conversation.submit({ type: "input", content }, context)).wait(context)
    },
    stored: async () => spoken((await conversation.context(context)).messages),
  }
}

console.log(await turnRate(rounds, create, () => faux.state.callCount))
await harness.close(context)
