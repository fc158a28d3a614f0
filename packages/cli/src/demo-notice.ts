/** The demo model must never be taken for a real one, so every command that uses it says so. */
import type { ModelRef } from "keelson/protocol"

export const isDemo = (model: ModelRef): boolean => model.providerID === "demo"

export const realModelAdvice =
  "For a real model, set a vendor's key, such as OPENAI_API_KEY or ANTHROPIC_API_KEY, or add a provider to keelson.json."
