/** Prints the turns a second of the AI SDK's `streamText`, with each history in an array. It stores nothing. */
import { type ModelMessage, streamText } from "ai"
import { programInput } from "../harness/program.js"
import { SdkModel } from "../harness/sdk-model.js"
import { type Conversation, type Rounds, spoken, turnRate } from "../harness/turn-rate.js"

const { rounds } = programInput<Rounds>()
const model = new SdkModel()

async function create(): Promise<Conversation> {
  const messages: ModelMessage[] = []
  return {
    async turn(content) {
      messages.push({ role: "user", content })
      messages.push(...(await streamText({ model, messages }).responseMessages))
    },
    stored: async () => spoken(messages),
  }
}

console.log(await turnRate(rounds, create, () => model.calls))
