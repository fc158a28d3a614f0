// French.
import { type Language, otherLatin } from "../language.js"

export const fr: Language = {
  code: "fr",
  script: otherLatin,
  spaced: true,
  filler:
    "s(?:il)? (?:te|vous) pla[îi]t|stp|svp|merci|maintenant|tout de suite|bon|alors|attends|non|en fait|finalement|tu peux",
  assent:
    "oui|ouais|daccord|parfait|très bien|cest bon|ça marche|ça me va|super|nickel|ok|impeccable|génial|entendu|bien|exactement|très bon",
  sequence: "et|puis",
  contrast: "mais(?= \\S)",
  cues: {
    proceed: [
      "^(?:continue[rz]?|continuons|on continue|poursuis|poursuivez|reprends|vas[- ]y|allez[- ]y|allez|fonce|fais[- ]le|la suite|suivant|(?:ne )?tarrête pas)(?: (?:comme ça|comme prévu|continue))?$",
      "^(?:termine|finis)(?: (?:le reste|le travail|ça|tout))?$",
      "^(?:continue[rz]?|reprends|poursuis) (?:là où tu|jusquau bout$|jusquà la fin$)",
      "^(?:passe à la suite|on y va|cest parti|fais ça)$",
    ],
    proceedWith: ["^(?:continuez?|poursuis|reprends) (?:avec|en|sans|sur|le|la|les)"],
    aside: [
      "^(?:(?:cest|ça|tout|est|me|va|très|bien|bon|parfait|super|beau|travail|boulot|comme|prévu|jusquau bout|jusquà la fin|tu|as|raison|le|la|plan|convient|semble|rien à (?:dire|ajouter)|désolée?)(?: |$))+$",
      "^pourquoi (?:tu tes|tes-tu|tu as|as-tu) arrêtée?$",
    ],
    halt: [
      "^(?:on )?(?:arrêtez?|arrête-toi|stoppe|annule[rz]?|abandonne|oublie)(?: (?:tout|ça|là|tout ça))?$",
      "^(?:laisse tomber|ça suffit|(?:ne )?continue (?:pas|plus))$",
    ],
    abandon: [
      "^(?:laisse tomber|oublie (?!pas)\\S+|abandonne|changement de (?:plan|programme)|recommence|(?:ce nest|cest) pas (?:ce que|ça)|reviens en arrière)",
      "^(?:ne fais (?:pas ça|rien)|on (?:change dapproche|repart de zéro|fait autre chose)|annule (?:tout|ce que|tes)|arrête (?:tout|ce que)|pas la peine de continuer)",
      "^(?:mauvaise? (?:fichier|branche|approche|piste)$|(?:ce nest|cest) pas (?:le bon|la bonne) (?:fichier|branche|approche|projet)|je (?:nai|ai) (?:pas|jamais) demandé|jai changé davis|mets (?:ça|tout ça) de côté|laisse ça|occupe-toi plutôt|tu fais fausse route|plus besoin$)",
    ],
    condition: ["^(?:sil|quand|lorsque|en cas)"],
    amend: [
      "(?:aussi|également|au passage|en plus|noublie pas)",
      "^(?:utilise|pense à|ne touche pas|arrête d\\S+)",
      "^(?:garde|évite|assure-toi|veille|juste|sans|ne \\S+ pas|nutilise pas|tant que tu y es|pareil|même chose)",
    ],
    question: ["^(?:comment (?:\\S+er|faire|je|on)|pourquoi|quel(?:le)?s?|quest-ce|est-ce|cest quoi|à quoi|combien)"],
    task: ["^(?:écris|crée|ajoute|corrige|explique|explique-moi|implémente|fais|génère|traduis|peux-tu|mets) \\S+"],
  },
}
