/** One AI SDK model object, which keelson, the AI SDK's own loop and Mastra are all given. It answers at once. */
import type * as Sdk from "@ai-sdk/provider"
import { answerTo } from "./rig.js"

type Part = Sdk.LanguageModelV4StreamPart

const usage: Sdk.LanguageModelV4Usage = {
  inputTokens: { total: 10, noCache: 10, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 5, text: 5, reasoning: 0 },
}

const lastWords = (prompt: Sdk.LanguageModelV4Prompt): string => {
  const part = prompt.findLast(({ role }) => role === "user")?.content[0]
  return typeof part === "object" && part.type === "text" ? part.text : "nothing"
}

const replyTo = (prompt: Sdk.LanguageModelV4Prompt): Part[] => [
  { type: "stream-start", warnings: [] },
  { type: "text-start", id: "0" },
  { type: "text-delta", id: "0", delta: answerTo(lastWords(prompt)) },
  { type: "text-end", id: "0" },
  { type: "finish", finishReason: { unified: "stop", raw: "stop" }, usage },
]

export class SdkModel implements Sdk.LanguageModelV4 {
  readonly specificationVersion = "v4"
  readonly provider = "fake"
  readonly modelId = "main"
  readonly supportedUrls = {}
  calls = 0

  doGenerate(): never {
    throw new Error("The benchmark's model only streams.")
  }

  async doStream({ prompt }: Sdk.LanguageModelV4CallOptions) {
    this.calls++
    const stream = new ReadableStream<Part>({
      start(controller) {
        for (const part of replyTo(prompt)) controller.enqueue(part)
        controller.close()
      },
    })
    return { stream }
  }
}
