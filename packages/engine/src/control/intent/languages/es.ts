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
      "^(?:cambio de planes?|(?:empieza|empecemos) de (?:nuevo|cero)|(?:deshaz|revierte|descarta|abandona) todo|(?:para|deja) (?:todo|lo que estás haciendo))$",
      "^(?:no hagas nada(?: más)?|frena|deja de trabajar|(?:olvida|olvídate de) lo (?:anterior|que (?:te )?dije)|(?:para|detén|cancela) (?:la tarea|el trabajo))$",
    ],
    reject: [
      "(?:(?:archivo|rama|enfoque) equivocad[oa]|no es (?:eso|lo que)|no te (?:pedí|he pedido)|cambi(?:é|ado) de (?:idea|opinión)|mal camino|te equivocaste|ya no (?:hace falta|lo necesito))",
      "^así no$",
    ],
    retract: [
      "^(?:deshazlo|reviértelo|descártalo|(?:deshaz|revierte|descarta) (?:eso|los cambios)|déjalo como estaba|vuelve atrás|haz otra cosa)$",
    ],
    objection: [
      "^(?:no(?! olvides| problem| worries| rush)|espera|un momento|cuidado|ojo|olvida|olvídate|deja|para de|descarta)",
      "(?:equivoca\\S+|está mal|así no|eso no|no es (?:eso|lo que)|no te (?:pedí|dije)|deshaz\\S*|revierte|qué (?:haces|estás haciendo)|por qué (?:estás|has|borraste|cambiaste)|cambié de idea)",
    ],
    topic: ["^(?:otro tema|cambiando de tema|nueva tarea|sin relación)$"],
    frame: ["^(?:si \\S+|cuando|en caso)"],
    amend: [
      "(?:también|además|de paso|no olvides|asegúrate)",
      "^(?:usa|no toques|recuerda|deja de)",
      "^(?:mantén|evita|solo|sin|no (?:uses|cambies|borres|modifiques)|ten en cuenta|ya que estás|lo mismo|otra cosa)",
    ],
  },
}
