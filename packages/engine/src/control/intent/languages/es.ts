// Spanish.
import { type Language, otherLatin } from "../language.js"

export const es: Language = {
  code: "es",
  script: otherLatin,
  spaced: true,
  filler: "por favor|porfa|gracias|ahora|ya|pues|bueno|espera|mejor|puedes|oye",
  assent:
    "sí|vale|de acuerdo|perfecto|claro|genial|está bien|muy bien|listo|me parece bien|exacto|correcto|bien|va|eso es",
  sequence: "y(?= \\S)|luego",
  contrast: "pero",
  cues: {
    proceed: [
      "^(?:continúa|continuar|continuemos|sigue|siga|seguir|sigamos|prosigue|procede|adelante|dale|hazlo|venga|siguiente|no (?:pares|te detengas))(?: (?:así|adelante|con eso|con el plan|trabajando|donde lo dejaste))?$",
      "^(?:termina|acaba|completa|haz)(?: (?:lo que (?:falta|queda)|el resto|el trabajo|eso|todo))?$",
      "^(?:continúa|sigue) (?:hasta (?:el final|terminar)|desde donde .{1,20}|con (?:el resto|lo siguiente))$",
      "^(?:termínalo|vamos|retoma)$",
    ],
    proceedWith: ["^(?:continúa|sigue|prosigue|adelante) (?:con|usando|sin|en|hasta)"],
    aside: [
      "^(?:(?:todo|eso|así|es|está|va|vas|se ve|me|gusta|parece|muy|bien|buen|trabajo|perfecto|correcto|el|plan|hasta|final|terminar|como|quieras|perdón|sin problema)(?: |$))+$",
      "^por qué (?:paraste|te detuviste|has parado)$",
    ],
    halt: [
      "^(?:(?:para|párate|detente|detén|alto|basta|cancela|cancelar|aborta) ?){1,4}(?: (?:eso|esto|ahí))?$",
      "^(?:(?:cancela|detén|deja|olvida) (?:todo|eso|esto)|déjalo(?: así)?|olvídalo|cancélalo|no (?:sigas|continúes)(?: con (?:eso|esto))?)$",
    ],
    abandon: [
      "^(?:olvida|olvídate de|descarta|abandona|deja (?:eso|lo que)|cambio de planes?|empieza de (?:nuevo|cero)|deshaz (?:todo|eso|lo)|revierte (?:todo|eso)|(?:eso )?no es lo que)",
      "^(?:no hagas (?:eso|nada)|ya no (?:hace falta|lo necesito|quiero)|deja de (?:hacer|tocar|editar)|mejor no$|así no$|te equivocaste|empecemos de (?:nuevo|cero)|(?:deshazlo|reviértelo)$)",
      "^(?:(?:archivo|rama|enfoque) equivocad[oa]$|ese no es el (?:archivo|proyecto)|no te (?:pedí|he pedido)|(?:cambié|he cambiado) de (?:idea|opinión)|vas por mal camino|para de (?:tocar|editar|cambiar))",
    ],
    condition: ["^(?:si \\S+|cuando|en caso)"],
    amend: [
      "(?:también|además|de paso|no olvides|asegúrate)",
      "^(?:usa|no toques|recuerda|deja de)",
      "^(?:mantén|evita|solo|sin|no (?:uses|cambies|borres|modifiques)|ten en cuenta|ya que estás|lo mismo|otra cosa)",
    ],
    question: ["^(?:cómo|qué|por qué|para qué|cuál|cuáles|dónde|cuánt[oa]s?)"],
    task: [
      "^(?:escribe|crea|añade|agrega|arregla|corrige|explica|explícame|implementa|haz|genera|revisa|actualiza|traduce|necesito) \\S+",
    ],
  },
}
