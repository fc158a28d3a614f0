/** What a model's name says about the requests that it takes, whichever protocol or gateway carries them. */
import { stringOf } from "./json.js"
import type { ModelOptions } from "./options.js"

/** The name that the provider sees. Every rule goes by it, never by an alias. */
export const sentName = ({ body, id, modelID }: ModelOptions): string => stringOf(body?.model) || id || modelID

export const families = {
  claude: /claude/i,
  /** From 4.7 on, Claude refuses `temperature` and `top_p`, and hides its thinking unless asked to display it. */
  claudeSince47: /claude-[a-z]+-([5-9]|4[.-][7-9])\b/i,
  /** These think without being asked. */
  claudeSince5: /claude-[a-z]+-[5-9]\b/i,
  gemini: /gemini/i,
  geminiSince3: /gemini-([3-9]|[a-z-]+-latest)/i,
  mistral: /(mi[sx]|code?s|devs|magis|minis|pix|vox)tral/i,
  /** These refuse `temperature` and `top_p` while they reason, and `max_tokens` always. */
  openAIReasoning: /(^|[/:])(o\d|codex|gpt-[5-9](?!.*-chat))/i,
} as const
