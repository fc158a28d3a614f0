/** How one vendor's chat completions differ from the rest. A rule goes by the model's name, and by who serves it. */
import { type IDForm, plainIDs } from "../call-ids.js"
import { families, sentName } from "../families.js"
import type { ModelOptions } from "../options.js"

export interface Dialect {
  readonly limitField: "max_tokens" | "max_completion_tokens"
  /** Which of `temperature` and `top_p` it takes. */
  readonly sampling: "both" | "one" | "unless-reasoning" | "neither"
  readonly schemas: "portable" | "claude" | "gemini"
  /** The type of the part that carries a PDF. */
  readonly pdfs: "file" | "document_url" | "image_url" | "none"
  /** The ids that it takes from another model. */
  readonly callIDs: IDForm
  /** Its own ids must have that form too: a server may make ids that the model's chat template then refuses. */
  readonly checksOwnIDs: boolean
  readonly asksForUsage: boolean
  readonly strictRoles: boolean
  /** The first call of each step must carry a thought signature. */
  readonly signedCalls: boolean
  /** With tools, each assistant message must carry `reasoning_content`. */
  readonly demandsReasoning: boolean
  /** It reasons by default, and refuses tools unless told not to. */
  readonly toolsWithoutReasoning: boolean
  /** Nothing is cached without `cache_control`. */
  readonly cacheBreakpoints: boolean
}

const usual: Dialect = {
  limitField: "max_tokens",
  sampling: "both",
  schemas: "portable",
  pdfs: "file",
  callIDs: plainIDs(/^.{1,40}$/s),
  checksOwnIDs: false,
  asksForUsage: true,
  strictRoles: false,
  signedCalls: false,
  demandsReasoning: false,
  toolsWithoutReasoning: false,
  cacheBreakpoints: false,
}

interface Served {
  readonly name: string
  readonly reasons: boolean
  readonly atOpenAI: boolean
  /** Whether the provider's id or its host has one of these names. */
  readonly by: (...vendors: ReadonlyArray<string>) => boolean
}

const rules: ReadonlyArray<readonly [when: (model: Served) => boolean, then: Partial<Dialect>]> = [
  [({ atOpenAI, by }) => atOpenAI || by("groq", "cerebras"), { limitField: "max_completion_tokens" }],
  [
    ({ name, reasons, atOpenAI }) => families.openAIReasoning.test(name) || (atOpenAI && reasons),
    { limitField: "max_completion_tokens", sampling: "unless-reasoning" },
  ],
  // A router's `openai/…` is left to reason, because routers reach it through Responses.
  [({ name }) => /^gpt-(5\.[6-9]|[6-9])(?!.*-chat)/i.test(name), { toolsWithoutReasoning: true }],
  [
    ({ name }) => families.claude.test(name),
    { sampling: "one", schemas: "claude", callIDs: plainIDs(/^[\w-]{1,40}$/) },
  ],
  [({ name }) => families.claudeSince47.test(name) || /^kimi-k(2\.[5-9]|[3-9])/i.test(name), { sampling: "neither" }],
  [
    ({ name, by }) => families.claude.test(name) && (by("openrouter") || /^~?anthropic\//.test(name)),
    { cacheBreakpoints: true },
  ],
  [({ name }) => families.gemini.test(name), { schemas: "gemini" }],
  // OpenRouter keeps signatures in `reasoning_details`, and fills in those that are missing.
  [({ name, by }) => families.geminiSince3.test(name) && !by("openrouter"), { signedCalls: true }],
  // Hosts of the open weights, such as Groq, refuse the field, and name the models otherwise.
  [
    ({ name, by }) => by("deepseek", "moonshot", "moonshotai") || /^(deepseek-(v[4-9]|reasoner)|kimi-k)/.test(name),
    { demandsReasoning: true },
  ],
  [
    ({ name, by }) => by("mistral") || families.mistral.test(name),
    {
      strictRoles: true,
      checksOwnIDs: true,
      callIDs: { pattern: /^[a-z\d]{9}$/i, fromHash: (hash) => hash.slice(0, 9) },
    },
  ],
  // It refuses fields that it does not know, and reports usage unasked.
  [({ by }) => by("mistral"), { asksForUsage: false, pdfs: "document_url" }],
  [({ by }) => by("google", "gemini", "googleapis"), { pdfs: "image_url" }],
  [({ by }) => by("groq", "deepseek"), { pdfs: "none" }],
]

export const dialectOf = (options: ModelOptions): Dialect => {
  const { baseURL = "https://api.openai.com", providerID } = options
  const host = URL.canParse(baseURL) ? new URL(baseURL).hostname : ""
  const served: Served = {
    name: sentName(options),
    reasons: options.reasoning === true || Boolean(options.body?.reasoning_effort),
    atOpenAI: /(^|\.)(api\.openai|openai\.azure)\.com$/.test(host),
    by: (...vendors) => vendors.some((vendor) => vendor === providerID || vendor === host.split(".").at(-2)),
  }
  const dialect = rules.reduce((known, [when, then]) => (when(served) ? { ...known, ...then } : known), usual)
  return { ...dialect, strictRoles: options.accepts?.strictRoles ?? dialect.strictRoles }
}
