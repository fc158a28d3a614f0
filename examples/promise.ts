/** keelson without Effect. With OPENAI_API_KEY it asks a real model, and otherwise the scripted one. */
import { chatCompletions, demoModel, open } from "keelson/promise"

const { OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseURL, OPENAI_MODEL: modelID = "gpt-5.4" } = process.env
const model = apiKey ? chatCompletions({ modelID, apiKey, baseURL }) : demoModel()

await using keelson = await open({ model, secrets: apiKey ? [apiKey] : [] })
const { id } = await keelson.create()

const { text, settlement } = await keelson.prompt(id, process.argv[2] ?? "Hello")

// A run that fails does not reject: its settlement says why.
if (settlement?._tag === "Failed") {
  console.error(`${settlement.failure._tag}: ${settlement.failure.message}`)
  process.exitCode = 1
} else {
  console.log(text)
}
