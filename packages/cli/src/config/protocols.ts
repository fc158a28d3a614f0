/** The protocols that a provider's `npm` can name. No package is ever installed or loaded. */

/** The export of `keelson/providers` that speaks a protocol. */
export type Adapter = (typeof rows)[number]["adapter"]

export interface Protocol {
  readonly npm: string
  readonly adapter: Adapter
  /** The service that the package is made for: its provider id, and the defaults that go with it. */
  readonly vendor?: {
    readonly id: string
    readonly baseURL: string
    readonly baseURLVariable?: string
    readonly keyVariable: string
    readonly modelVariable?: string
    readonly model?: string
    /** The context, in tokens, assumed of a model that the config does not list. */
    readonly context?: number
  }
}

const rows = [
  { npm: "@ai-sdk/openai-compatible", adapter: "chatCompletions" },
  {
    npm: "@ai-sdk/openai",
    adapter: "openAIResponses",
    vendor: {
      id: "openai",
      baseURL: "https://api.openai.com/v1",
      baseURLVariable: "OPENAI_BASE_URL",
      keyVariable: "OPENAI_API_KEY",
      modelVariable: "OPENAI_MODEL",
      model: "gpt-4.1",
      context: 128_000,
    },
  },
  {
    npm: "@ai-sdk/anthropic",
    adapter: "anthropicMessages",
    vendor: {
      id: "anthropic",
      baseURL: "https://api.anthropic.com/v1",
      baseURLVariable: "ANTHROPIC_BASE_URL",
      keyVariable: "ANTHROPIC_API_KEY",
      modelVariable: "ANTHROPIC_MODEL",
      model: "claude-sonnet-5-5",
      context: 200_000,
    },
  },
  {
    npm: "@openrouter/ai-sdk-provider",
    adapter: "chatCompletions",
    vendor: { id: "openrouter", baseURL: "https://openrouter.ai/api/v1", keyVariable: "OPENROUTER_API_KEY" },
  },
] as const

/** The first is the default. */
export const protocols: readonly [Protocol, ...ReadonlyArray<Protocol>] = rows

/** The protocol of a provider id that needs no more than a key. */
export const protocolOfVendor = (id: string): Protocol | undefined => protocols.find(({ vendor }) => vendor?.id === id)
