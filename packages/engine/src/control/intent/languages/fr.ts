// French.
import { type Language, otherLatin } from "../language.js"

export const fr: Language = {
  code: "fr",
  script: otherLatin,
  spaced: true,
  filler:
    "s(?:il)? (?:te|vous) pla[îi]t|stp|svp|merci|maintenant|tout de suite|bon|alors|attends|non|en fait|finalement|tu peux",
  assent: "oui|ouais|daccord|parfait|très bien|cest bon|ça marche|ça me va|super|nickel",
  sequence: "et|puis",
  contrast: "mais(?= \\S)",
  cues: {
    proceed: [
      "^(?:continue[rz]?|continuons|on continue|poursuis|poursuivez|reprends|vas[- ]y|allez[- ]y|allez|fonce|fais[- ]le|la suite|suivant|(?:ne )?tarrête pas)(?: (?:comme ça|comme prévu|continue))?$",
    ],
    proceedWith: ["^(?:continuez?|poursuis|reprends) (?:avec|en|sans|sur|le|la|les)"],
    halt: [
      "^(?:on )?(?:arrêtez?|arrête-toi|stoppe|annule[rz]?|abandonne|oublie)(?: (?:tout|ça|là|tout ça))?$",
      "^(?:laisse tomber|ça suffit|(?:ne )?continue (?:pas|plus))$",
    ],
    abandon: [
      "^(?:laisse tomber|oublie (?!pas)\\S+|abandonne|changement de (?:plan|programme)|recommence|(?:ce nest|cest) pas (?:ce que|ça)|reviens en arrière)",
      "^(?:ne fais (?:pas ça|rien)|on (?:change dapproche|repart de zéro|fait autre chose)|annule (?:tout|ce que|tes)|arrête (?:tout|ce que)|pas la peine de continuer)",
    ],
    condition: ["^(?:sil|quand|lorsque|en cas)"],
    amend: ["(?:aussi|également|au passage|en plus|noublie pas)", "^(?:utilise|pense à|ne touche pas|arrête d\\S+)"],
    question: ["^(?:comment (?:\\S+er|faire|je|on)|pourquoi|quel(?:le)?s?|quest-ce|est-ce|cest quoi|à quoi|combien)"],
    task: ["^(?:écris|crée|ajoute|corrige|explique|explique-moi|implémente|fais|génère|traduis|peux-tu|mets) \\S+"],
  },
}
