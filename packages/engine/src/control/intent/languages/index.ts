// The languages that the classifier reads. Where two hold the same cue, the earlier names the rule.
import { en } from "./en.js"
import { zh } from "./zh.js"

export const languages = [en, zh]
