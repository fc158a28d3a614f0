/** An AI SDK language model, with what the catalog knows of it. */
import { type AiSdkModel, type AiSdkOptions, aiSdkRef, fromAiSdk, type Model } from "keelson/engine"
import { withFacts } from "./catalog/facts.js"

/** Bedrock and Vertex wrap the maker's id, as in `us.anthropic.claude-haiku-4-5-20251001-v1:0`. */
const makersID = (id: string): string => id.replace(/^([\w-]+\.)?(anthropic|openai)\.|(-v\d+(:\d+)?|@\w+)$/g, "")

/** `id` is the provider's name for the model, when `modelID` is an alias. */
export const aiSdkFacts = (options: AiSdkOptions & { readonly modelID: string }, id = options.modelID) => {
  const { limit, prices, accepts } = withFacts({ ...options, id: makersID(id) })
  return { limit, prices, accepts }
}

/** The catalog gives the limits and the prices that `options` leaves out. */
export const aiSdkModel = (model: AiSdkModel, options: AiSdkOptions = {}): Model =>
  fromAiSdk(model, { ...options, ...aiSdkFacts({ ...options, ...aiSdkRef(model) }) })
