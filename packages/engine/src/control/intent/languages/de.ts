// German.
import { type Language, otherLatin } from "../language.js"

export const de: Language = {
  code: "de",
  script: otherLatin,
  spaced: true,
  filler: "bitte|danke|jetzt|sofort|einfach|mal|doch|nein|warte|moment|dann|erstmal|du kannst",
  assent:
    "ja|jo|gut|passt|klar|genau|alles klar|in ordnung|einverstanden|perfekt|(?:klingt|sehr) gut|sieht gut aus|gerne?",
  sequence: "und",
  contrast: "aber",
  cues: {
    proceed: [
      "^(?:(?:mach|mache|macht|arbeite) (?:(?:bitte|einfach|ruhig|mal|so) ){0,3}weiter|weiter(?: so| gehts| machen)?|weitermachen|fortfahren|fortsetzen|fahre? (?:bitte )?fort|leg los|los(?: gehts)?|mach (?:das|es)|nicht aufhören|hör nicht auf)$",
    ],
    proceedWith: ["^(?:mach weiter|weiter mit|weitermachen|mach mit .{1,40} weiter|fahre? mit)"],
    halt: [
      "^(?:stopp|anhalten|aufhören|abbrechen|abbruch|hör (?:(?:bitte|sofort|damit) ){0,2}auf|brich (?:das |alles )?ab|lass (?:das|es)(?: sein| bleiben)?|vergiss (?:es|das)|das reicht|nicht weitermachen|mach nicht weiter)(?: damit)?$",
    ],
    abandon: [
      "^(?:vergiss (?!.{0,20}nicht)\\S+|verwirf|planänderung|fang (?:nochmal |noch mal )?(?:von vorne?|neu)|mach (?:das|alles) rückgängig|das ist nicht (?:das|was)|das wollte ich nicht)",
      "^(?:lass (?:das|es) (?:sein|bleiben)|hör auf damit|(?:das ist )?(?:der |die )?falscher? (?:ansatz|datei|weg)|alles (?:zurück|rückgängig)|brauchen wir nicht mehr|so nicht$)",
    ],
    condition: ["^(?:wenn|falls|sobald)"],
    amend: ["(?:auch|außerdem|zusätzlich|vergiss nicht|denk dran|achte)", "^(?:nutze|benutze|verwende)"],
    question: ["^(?:wie|warum|wieso|wo|welche[rsn]?|was (?:ist|macht|bedeutet|sind)|wofür|gibt es)"],
    task: ["^(?:schreibe?|erstelle?|füge?|behebe|erkläre?|implementiere|baue?|übersetze|prüfe?|zeige?|kannst du) \\S+"],
  },
}
