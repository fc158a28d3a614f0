// Portuguese.
import { type Language, otherLatin } from "../language.js"

export const pt: Language = {
  code: "pt",
  script: otherLatin,
  spaced: true,
  filler: "por favor|pfv|obrigad[oa]|valeu|agora|então|pode|não$|peraí|na verdade|aí",
  assent:
    "sim|beleza|blz|certo|tá bom|tá|perfeito|ótimo|pode ser|tudo bem|fechado|isso mesmo|isso|exato|show|combinado|legal",
  sequence: "e(?= \\S)",
  contrast: "mas(?= \\S)|porém",
  cues: {
    proceed: [
      "^(?:continuar?|prossiga|prosseguir|segue|siga|seguir|vai|manda (?:ver|bala)|bora|próximo|não par[ea])(?: (?:em frente|assim|lá|de onde parou))?$",
      "^(?:termina|termine|finaliza|conclui|faz|faça) (?:o resto|o que falta|isso|tudo)$",
      "^(?:continuar?|continue|segue|siga|vai) (?:até o (?:fim|final)|de onde .{1,20}|assim|com o (?:resto|plano))$",
      "^(?:toca o barco|vamos lá|retoma)$",
    ],
    proceedWith: ["^(?:continuar?|continue|prossiga|segue|siga) (?:com|usando|sem)"],
    aside: [
      "^(?:(?:tudo|isso|assim|é|está|tá|ficou|muito|bem|bom|ótimo|perfeito|certo|gostei|trabalho|o|plano|até|fim|final|terminar|desculpa|sem problema)(?: |$))+$",
      "^por que (?:você )?parou$",
    ],
    halt: [
      "^(?:(?:pare|parar|chega|cancele|interrompa)|(?:para|pare|cancela|cancele|esquece|esqueça) (?:tudo|isso|com isso)|esquece|deixa (?:pra|para) lá|deixa quieto|não (?:continue|continua|prossiga))$",
    ],
    abandon: [
      "^(?:(?:esquece|esqueça) (?:o|a|os|as|isso|ess[ea])|mudança de planos?|mudei de ideia|desfaz|desfaça|começa de novo|não (?:é|era|foi) isso)",
      "^(?:não (?:faça|faz) (?:isso|nada)|não precisa mais|(?:desfaz|reverte|reverta) tudo|vamos (?:fazer de outro jeito|recomeçar)|larga isso)",
      "^(?:(?:arquivo|branch|caminho) errad[oa]$|não (?:pedi|foi o que)|deixa isso|abandona|volta (?:tudo|como estava)|par[ae] de (?:mexer|editar|mudar))",
    ],
    condition: ["^(?:se|quando|caso)"],
    amend: [
      "(?:também|além disso|aproveita|não (?:se )?esque[cç][ae])",
      "^(?:usa|mantém|mantenha|evita|evite|só|sem|lembra|não (?:mex[ea]|us[ea]|mud[ea]|alter[ea])|mesma coisa)",
    ],
    question: ["^(?:como|o que|por que|qual|quais|onde|pra que)"],
    task: ["^(?:escreva|escreve|crie|cria|adicione|adiciona|corrija|explique|implemente|faça|faz|gere|preciso) \\S+"],
  },
}
