// The languages that the classifier reads. Where two hold the same cue, the earlier names the rule.
import { de } from "./de.js"
import { en } from "./en.js"
import { es } from "./es.js"
import { fr } from "./fr.js"
import { ja } from "./ja.js"
import { ko } from "./ko.js"
import { pt } from "./pt.js"
import { ru } from "./ru.js"
import { zh } from "./zh.js"

export const languages = [en, zh, es, pt, fr, de, ru, ja, ko]
