// Spanish.
import { type Language, otherLatin } from "../language.js"

export const es: Language = {
  code: "es",
  script: otherLatin,
  spaced: true,
  filler: "por favor|porfa|gracias|ahora|ya|pues|bueno|espera|mejor|puedes|oye",
  assent: "sí|vale|de acuerdo|perfecto|claro|genial|está bien|muy bien|listo|me parece bien",
  sequence: "y(?= \\S)|luego",
  contrast: "pero",
  cues: {
    proceed: [
      "^(?:continúa|continuar|continuemos|sigue|siga|seguir|sigamos|prosigue|procede|adelante|dale|hazlo|venga|siguiente|no (?:pares|te detengas))(?: (?:así|adelante|con eso|con el plan|trabajando|donde lo dejaste))?$",
    ],
    proceedWith: ["^(?:continúa|sigue|prosigue|adelante) (?:con|usando|sin|en|hasta)"],
    halt: [
      "^(?:(?:para|párate|detente|detén|alto|basta|cancela|cancelar|aborta) ?){1,4}(?: (?:eso|esto|ahí))?$",
      "^(?:(?:cancela|detén|deja|olvida) (?:todo|eso|esto)|déjalo(?: así)?|olvídalo|cancélalo|no (?:sigas|continúes)(?: con (?:eso|esto))?)$",
    ],
    abandon: [
      "^(?:olvida|olvídate de|descarta|abandona|deja (?:eso|lo que)|cambio de planes?|empieza de (?:nuevo|cero)|deshaz (?:todo|eso|lo)|revierte (?:todo|eso)|(?:eso )?no es lo que)",
      "^(?:no hagas (?:eso|nada)|ya no (?:hace falta|lo necesito|quiero)|deja de (?:hacer|tocar|editar)|mejor no$|así no$|te equivocaste|empecemos de (?:nuevo|cero)|(?:deshazlo|reviértelo)$)",
    ],
    condition: ["^(?:si \\S+|cuando|en caso)"],
    amend: ["(?:también|además|de paso|no olvides|asegúrate)", "^(?:usa|no toques|recuerda|deja de)"],
    question: ["^(?:cómo|qué|por qué|para qué|cuál|cuáles|dónde|cuánt[oa]s?)"],
    task: [
      "^(?:escribe|crea|añade|agrega|arregla|corrige|explica|explícame|implementa|haz|genera|revisa|actualiza|traduce|necesito) \\S+",
    ],
  },
}
