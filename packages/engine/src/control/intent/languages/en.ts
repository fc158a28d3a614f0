// English, and the emoji that answer by themselves.
import type { Language } from "../language.js"

const go =
  "(?:co?n[nt]?t[inue]{2,5}|cotinue|coninue|cont|proce+de?|procced|resume|carry on|go (?:on|ahe?a?d|for it|forth)|ke+p+ (?:go?i?ng|goin|on going|at it|it up|it going|it coming|working|moving|rolling|chugging|pushing|cooking|on)|(?:press|push|move|crack|plough|plow|roll) (?:on|ahead|forward)|get on with it|get back to (?:it|work))"
const work =
  "(?:it|that|this|them|these|those|everything|all|it all|all(?: of)? (?:that|this|it)|(?:the|this|that|your|my) (?:(?:whole|entire|current|last|previous|earlier|remaining|original) )?(?:thing|task|tasks|work|job|plan|run|approach|idea|request|message|instructions?|prompt|changes?|edits?|todos|list|rest|attempt)|what(?:ever)? (?:youre|you are|you were|ur|u r) (?:doing|working on)|what i (?:just )?(?:said|asked(?: for)?))"
const stop = "(?:sto+p+|stahp|sotp|stpo|halt|abort|cancel|cancle|pause|quit|cease|terminate)"
const drop = "(?:forget(?: about)?|scrap|scratch|ditch|abandon|shelve|never ?mind|nvm|disregard|give up on)"
const dont = "(?:dont|do not|never(?! seen| heard)|no need to|you dont (?:need|have) to)"
const onward = `(?:with )?${work}|(?:from )?(?:where(?:ver)? (?:you|we|u) (?:left off|stopped|were)|there|here)|as (?:planned|before|you were|is|discussed|proposed)|(?:until|till|til) (?:its |youre |you are |everything is )?(?:done|finished|complete|the end|you finish)|to the end|(?:with|to) the next (?:one|step|item|task)|working|anyway|without (?:asking|stopping)(?: me)?`
const ask = "(?:(?:can|could|would|will) (?:you|u|we) (?:please )?|i (?:need|want|would like) you to |help me )?"

// A clause made only of these words gives no instruction.
const chatter =
  "i|im|ive|me|my|we|you|youre|your|youve|u|it|its|that|thats|this|all|the|a|an|to|of|on|with|for|from|as|at|by|is|are|was|were|be|been|have|has|got|do|doing|so|far|very|really|pretty|still|now|here|there|everything|whatever|whichever|one|ones|them|those|rest|remaining|other|next|last|items?|steps?|tasks?|todos?|list|plan|planned|work|working|job|progress|way|track|left|off|up|back|until|till|done|finish(?:ed)?|complete|end|keep|going|go|ahead|continue|carry|proceed|looks?|looking|seems?|sounds?|reads?|good|great|fine|right|nice|best|correct|perfect|ok|happy|love|like|think|want|wanted|agree|said|suggested|proposed|described|exactly|thanks|appreciate|please|just|reviewed|checked|approved?|listening|watching|following|lunch|away|afk|meeting|late|delay|sorry|about|mistake|fault|dont stop|no (?:notes|comments|concerns|complaints|feedback|issues)|nothing to (?:add|change)|what|how|questions?|no questions|approval|permission|blessing|pass(?:es)?|green|move|moving|file|part|phase|side|indeed|much|well|wow|impressive|stuff|can|may|will|should|again|onto|through"
// "Stop and restart the server" is one task, not a halt and then a task.
const paired =
  "start(?! over| again| from| fresh)|restart|resume|redo|play|refund|retry|(?:remove|delete) (?:the |all )?(?:docker )?containers?"

const detail =
  "(?:emojis?|icons?|colou?rs?|comments?|docstrings?|jsdoc|formatting|styling|animations?|tooltips?|borders?|shadows?|gradients?|padding|margins?|semicolons?|commas?|quotes|prefix|suffix|headings?|footnotes?|timestamps?|bold|italics|spinner|badges?|typos?|warnings?|whitespace|indentation|part about .+|\\S+ (?:part|bit))"
const wholeWork =
  "(?:thing|tasks?|work|job|plan|approach|idea|request|changes?|refactor\\w*|migration|rewrite|upgrade|feature|bug|fix|port|whole|entire)"
const effect =
  "(?:close|end|abort|cancel|stop|pause|halt|freeze|kill|discard|dismiss|exit|reset|clear|suspend|terminate|return|mean)"

export const en: Language = {
  code: "en",
  script: /[a-z👍👌✅🛑✋]/u,
  spaced: true,
  filler:
    "please|pls|plz|just|right now|for now|now|no+|nope|nah|wait|actually|oh|ah|uh|um+|hm+|ugh|hey|well|so|sorry|thanks|thank you|thx|ty|lol|ffs|wtf|omg|dude|man|bro|mate|buddy|whoa|woah|oops|damn|shit|fuck|honestly|kindly|lets|let us|you can|you may|u can|feel free to|i said|immediately|already|asap|🛑|✋|come on|cmon|for a (?:sec|second|moment|minute|bit)|a (?:sec|second|moment|minute)|you know what|on second thoughts?|at once|this instant|yo|hi|jesus|god|argh|yikes|seriously|really|maybe|i think|we should|we can|we have to|we need to|screw it|you should|you need to|for gods sake",
  assent:
    "ok(?:ay|ey|ie)?|kk?|y|ye(?:s+|p)?|yeah*|yup|ya|sure(?: thing)?|al+right|all right|fine by me|(?:(?:that |this |it |plan |the plan )?(?:sounds?|looks?|looking|seems)|thats|all|very) (?:good|great|fine|right|correct|perfect|ok|like a plan)(?: to me| so far)?|(?:good|great|nice) (?:job|work|plan|progress|so far)|so far so good|(?:good|great|cool|nice|perfect|right|fine|correct)(?=$| (?:now|so|ok|thanks|please|just|go|keep|carry|continue|proceed|next|do|lets|also|same|add|make|use|stop|👍)\\b)|awesome|excellent|lgtm|sgtm|approved?|agreed?|confirm(?:ed)?|exactly|absolutely|of course|got it|makes sense|(?:(?:that|this|the)(?: plan)? )?works for me|that works|no problem|why not|by all means|mhm|uh huh|👍|👌|✅",
  sequence: `and then|(?:and|or)(?! (?:${paired})\\b)|then`,
  contrast: "but|however",
  cues: {
    pause: [
      "^(?:hold (?:on|up)|hang on|wait(?: up)?|time out|one (?:sec|second|moment))$",
      "^(?:wait wait|no no no)(?! (?:its|thats) (?:fine|ok|good))",
    ],
    proceed: [
      `^(?:(?:can|could|would|will) (?:you|u) (?:please )?)?${go}(?: ${go}){0,4}(?: (?:${onward})){0,3}$`,
      `^(?:go|go go(?: go)?|next(?: one| step| item| task)?|more|onwards?|do|do (?:it|that|so|the rest|them all|your thing)|(?:ship|send|run with) it|make it so|as you were|back to work|(?:finish|complete)(?: ${work})?(?: up| off)?|try again|retry|(?:good|free|clear) to go|get (?:going|started|it done))$`,
      `^(?:${dont}|i (?:didnt|did not|never) (?:say|said|mean|meant|(?:tell|told|ask|asked|want) you)(?: to)?) (?:${stop}|give up)(?: (?:${onward}))?$`,
      `^pick (?:it )?(?:back )?up(?: (?:${onward}))?$`,
      "^(?:on ?to|(?:move|go) (?:on )?to|do|start(?: on)?) the next(?: one| step| item| task)?$",
      "^(?:do|finish|complete) (?:all of (?:them|it|that)|both|the (?:list|remaining \\w+|todos))$",
      "^(?:keep (?:on )?(?:truckin|grinding|plugging)\\w*(?: away)?|full (?:steam|speed) ahead|green light|have at it|knock yourself out|go nuts|fire away|wrap it up|see it through|start|begin|unpause|get to it|take it away)$",
      "^you have my (?:approval|permission|blessing|go-ahead)$",
      "^(?:take|pick) it (?:back )?(?:up )?from (?:there|here)$",
    ],
    proceedWith: [
      `^${go} (?!(?:\\S+ ){1,3}(?:button|link|page|screen) (?:is|does|doesnt|fails)\\b)(?:with|on|from|to|using|in|as|for|where|until|till|without|after|at|through|if|when|unless|only|just|also|except|though|the|that|this|please|pls|dont|use|make|add|[a-z]+ing(?! (?:is|fails|does)))`,
      "^(?:keep going|carry on|go ahead)",
      `^(?:otherwise|after that|afterwards) ${go}`,
      `^${dont} (?:stop|pause|cancel|abort)`,
      "(?:keep going|carry on|continue|proceed) (?:with the rest|as planned)",
      "^(?:do|finish|keep) (?:the rest|everything else|the others)",
      "(?:the rest|everything else) (?:is|looks|stays|can stay)",
    ],
    aside: [
      "^(?:why|y) (?:did|have|are|do|d) (?:you|u) (?:stop|pause|wait)\\w*$",
      "^(?:whyd (?:you|u) stop|who told you to stop|what are you waiting for|(?:are )?(?:you|u) (?:still )?(?:there|stuck)|hello|im back|my bad|i trust you|your call|up to you|no (?:rush|worries|objections|changes|questions)|take your time|(?:youre )?(?:almost|nearly) (?:there|done)|youre (?:doing (?:great|fine|well)|on the right track)|false alarm)$",
      `^(?:${dont}|stop) (?:ask|wait|check|confirm)\\w*(?: (?:me|in|with|for|my|permission|confirmation|approval|again|every|each|time|step))*$`,
      "^(?:you|it|u) (?:got |were |was )?(?:stopped|cut off|interrupted|paused|froze|stalled)",
      "^(?:youre|you are|its) not (?:done|finished)",
      "(?:by (?:accident|mistake)|accidentally|misclick|(?:connection|wifi|network|internet|limit|quota) (?:has |is )?(?:dropped|died|back|reset))",
      `^(?:(?:${chatter})(?: |$))+$`,
      "^(?:never ?mind|ignore|forget|disregard) (?:what i said about|my|the|that) (?:stop|paus|interrupt)\\w*$",
      "^(?:(?:that|it) was (?:just )?(?:my|an accident|a typo)|didnt mean to|(?:my|the) (?:laptop|terminal|server|session|app|connection|vpn) (?:\\w+ )?(?:crashed|died|slept|restarted|closed|froze|sleep|timed out)|(?:the )?(?:rate limit|quota|outage)|i (?:topped up|added credits?|(?:hit|pressed) (?:stop|esc\\w*|ctrl)))",
      "^(?:no more questions|less talk\\w*|quit (?:asking|stalling)|stop (?:stopping|pausing|stalling)|nobody (?:said|told you)(?: to)? stop|(?:nothing|no) (?:else )?(?:to (?:add|change)|changes?)(?: needed| from me)?)$",
      "^(?:i )?(?:closed|lost|refreshed|reloaded) (?:the|my) (?:tab|window|page|terminal|laptop|connection)$",
      "^(?:i (?:wasnt|was not|am not) (?:telling|asking) you to|no reason to|nothing to) (?:stop|pause)$",
      "^(?:never ?mind|nvm)$",
      "^(?:you|we) were (?:on|at|up to|in the middle of) (?:step|item|task|todo|number|phase) \\S+$",
    ],
    halt: [
      `^${stop}(?: ${stop}){0,6}(?: ${work})?(?: (?:right )?(?:there|here))?$`,
      `^(?:can|could|would|will) (?:you|u|we) (?:please |just )?${stop}(?: ${work})?$`,
      `^i (?:need|want|told|asked) you to ${stop}$`,
      `^(?:${drop}|drop|kill|bin|trash|discard|park) ${work}$`,
      "^(?:never ?mind|nvm|nm|hold (?:it|off|everything)|stand down|give up|cut it out|knock it off|(?:thats )?enough(?: of (?:this|that))?|were done(?: here)?|call it (?:off|a day|quits)|dont bother|(?:🛑|✋)+)$",
      `^(?:dont|do not)(?: (?:${go}|do (?:it|that|this|any of (?:it|that|this))|go (?:any )?further|(?:do|touch|change) anything(?: else)?))?(?: with ${work})?$`,
      "^stop (?:working|coding|editing|writing|generating|typing|running)(?: on .+)?$",
      "^(?:drop|stop) everything",
      `^${stop} (?:it|that|this) (?:shit|crap|nonsense)$`,
      "^(?:hands off|pump the brakes|hold your horses|pull the plug|shut it down|thatll do|that will do|no more|leave it (?:there|at that|alone|be)|(?:end|stop) (?:it )?here|not (?:do|go on with|continue)(?: with)?(?: this| that| it)?)$",
      `^(?:id like|i want|we need|we have|time|better|gotta) to ${stop}(?: ${work}| here| there)?$`,
      "(?:please|pls|wrong|wtf|god) stop$",
      `^${stop} (?:right )?(?:now|there|here|immediately|before (?:you (?:break|make|delete|do any|go any)|it gets))`,
      "^id (?:rather|prefer) (?:you|we) (?:stop|stopped|didnt)(?: here| there)?$",
      "^hold that thought$",
    ],
    abandon: [
      `^${drop} (?:the|this|that|these|those|it|my|your|our|all|every\\w+|what\\w*|[a-z]+ing)`,
      `^(?:${drop} (?!password|me|device)\\S+(?: for now| entirely| altogether)?$|forget about)`,
      `^(?:${stop}|drop|kill|park|skip) (?:the|this|that) (?:\\S+ )?(?:refactor|refactoring|migration|rewrite|upgrade|task|work|plan|approach|idea|investigation)$`,
      "^(?:stop|quit) (?:messing|editing|touching|changing|rewriting|refactoring|deleting|breaking|trying|wasting|fiddling|doing|modifying|digging|screwing)",
      `^${stop} (?:that|this|it) (?:i|its|we|you|youre|do|fix)`,
      `^(?:stop|wait stop) (?:stop|i|im|you|youre|thats|this is|its|wrong|dont|do|we|lets)`,
      "^ignore (?:that$|this$|(?:my|the|all) (?:last|previous|earlier|prior) (?:request|message|instructions?|prompt|task)|what i|everything i|all (?:of )?that)",
      `^(?:undo|revert|roll back|rollback|throw (?:away|out)) (?:${work}$|everything|what(?:ever)? you|all (?:of )?(?:your|the|those) (?:changes|edits))`,
      "^(?:(?:put|change|roll|set) (?:it|that|them|everything|it all) back|(?:throw|rip|take) (?:it|that|this|it all) (?:away|out)|undo|revert|roll back|leave it|back up|back out)$",
      "^(?:start (?:over|again|fresh|from scratch)(?! (?:button|link|option|feature))|go back to (?:the (?:previous|old|original|last|drawing)|what|how))",
      "^(?:change of plans?|new plan|plans? (?:has |have )?changed|priorities (?:have )?changed|(?:ive |i )?changed my mind|(?:switch|change|switching|changing) (?:gears|course|direction|tasks))",
      "^(?:(?:thats|this is|its|youre (?:in|on|\\w+ing)) )?(?:the |all |completely |totally )?wrong (?:file|repo|branch|direction|approach|project|thing|task|track|folder|directory|way|one|bug)(?:$| (?:i|you|its|again|entirely))",
      "^(?:(?:thats|this is|that is) (?:not|nothing like) what i|this isnt what i|not what i|i (?:didnt|did not|never) (?:ask|tell|want|say)|(?:this|that) is (?:all|completely|totally) wrong|(?:youve|you have|you) (?:completely |totally )?misunderstood)",
      "^(?:i|we) (?:dont|do not|no longer) (?:want|need) (?:any of )?(?:this|that|it)(?: any ?more| after all)?$",
      `^(?:dont|do not) (?:${go}|bother|finish) (?:with|on|down|this|that|the)`,
      "^instead of (?:continuing|that|this|doing (?:that|this)|finishing|going on|carrying on)",
      "^no (?:point|use|sense|need) (?:in |to )?(?:going on|go on|continu\\w+|finish\\w*|carry\\w* on)",
      "^(?:put|set) .{1,40} (?:on hold|aside|on ice|on the back burner)",
      "^(?:do|work on|focus on|look at) .{1,50} instead$",
      "^(?:hold off on|move on to something|(?:try|take) (?:a |an )?(?:completely |totally )?(?:different|other) approach|try something else)",
      "^(?:this|that|it) can wait$",
      "^(?:ill|i will|let me) (?:do|handle|fix|finish|take) (?:it|this|that|over) ?(?:myself|from here)$",
      "(?:(?:its|is|thats) a dead end|(?:going|go) (?:in )?(?:a different|another|the wrong) direction|(?:were|we are) not doing (?:this|that|it)|(?:this|that|approach) (?:isnt|is not) going (?:to work|anywhere))",
      "^no no no (?:dont|not|stop|this is|thats not)",
      `^(?:leave|drop|skip|park|table|pause) (?:${work}) (?:for (?:now|later|today)|alone for now)$`,
      "^(?:skip|drop) (?:all (?:of )?(?:that|this)|the whole thing|it all)$",
      "^i take (?:that|it) back",
      "^not (?:do|bother|go|build|continue|migrate|pursue)",
      "^(?:(?:can|could) (?:we|you) )?(?:do|work on|focus on|switch to|tackle|look at|deal with) (?!it |that |them ).{1,50} instead$",
      "^(?:throw (?:out|away)|delete|discard|toss|get rid of|wipe|trash) (?:what(?:ever)? (?:you|youve|we)|everything you|all (?:of )?(?:that|this|your)|your (?:changes|work))",
      "^(?:back out|(?:toss|chuck|nuke|junk|axe|can) (?:it|that|this)(?: all)?$|back to (?:the drawing board|square one)|pivot(?:ing)? to|something (?:more )?urgent|new priority|redo (?:it|this|that|everything) (?:from scratch|completely))",
      "^(?:thats|this is|its|youre|you are|were) (?:all |completely |totally |way )?(?:wrong$|off track|off base|going (?:nowhere|in circles|the wrong way)|on the wrong|a waste of time|doing it wrong|solving the wrong|making it worse|breaking (?:everything|things)|not (?:it|the (?:task|point|problem))$)",
      "^(?:(?:this|that|the|your) (?:whole )?(?:approach|direction|plan|idea) (?:is wrong|isnt working|is not working|wont work|doesnt work|is no good)|who (?:told|asked) you to (?!stop)\\w+|not like (?:that|this)$)",
      "^(?:i|we) (?:dont|do not|no longer|wont) (?:want|need) (?:this|that|the) .{1,30} (?:any ?more|after all)$",
      "^(?:no need (?:for (?:this|that|it)|to (?:do (?:this|that|it)))(?: any ?more)?$|(?:this|that|it|the \\w+) (?:is|was|has been|got) (?:no longer needed|cancell?ed|scrapped|descoped)$)",
      "^(?:dont|do not) (?:do|run|apply|merge|push|deploy|delete|execute) (?:that|it|this)$",
      "(?:went down the wrong (?:path|road)|on the wrong track)",
      "^enough (?:with|of)",
      "^put .{1,30} back (?:how|the way|as|to how|like)",
      "^(?:come back to|(?:do|finish|revisit)) (?:this|that) (?:later|another (?:day|time))$",
      "(?:dont think we should (?:be doing|do|continue|go on with|build) (?:this|that|it)|(?:we|i) (?:decided|have decided) (?:against|not to do) (?:it|this|that))",
      "^(?:never ?mind|nvm) (?:i|ive|ill|im|we|its|thats|found|got|figured|fixed|lets|do|just)",
      "^(?:screw|to hell with) (?:it|that|this)$",
      "dont think we should (?:be doing|do|continue) (?:this|that) \\w+ at all",
      "^(?:were|we are|im|i am) not (?:doing|building) .{1,40} after all$",
    ],
    condition: [
      "^(?:if|when|whenever|once|unless|until|in case|after|as soon as|should (?:it|you|the|any\\w*)|on (?:error|failure)|otherwise)",
    ],
    mention: [
      "(?:says?|prints?|shows?|types?|labell?ed|called|named|options|buttons|commands|states|actions|are)$",
      "^(?:the |new )?(?:\\S+ )?(?:labels?|button(?: text)?|caption|title|tooltip|menu items?|keywords?|verbs|enum(?: values)?|controls|shortcuts|subcommands|values|status(?:es)?)$",
      "(?:states|statuses|options|buttons|commands|values|actions|modes) (?:are|like|such as)",
    ],
    label: [
      "^(?:play|rewind|fast[ -]forward|seek|shuffle|mute|unmute|record|eject|previous|prev|volume(?: up| down)?|submit|apply|snooze|lap|replay|step (?:in|into|over|out))$",
    ],
    gloss: [
      "^(?:implement|add|support|translate|locali[sz]e|document|define|expose|handle|wire up) (?:all (?:of )?|each of )?(?:these|those|both|all (?:three|four|five))(?: \\S+){0,4}$",
      "^(?:these|those) (?:are the|(?:\\S+ )?(?:buttons|commands|labels|states|actions|verbs|words))",
      "^(?:which of (?:these|those)|whats the difference$|what is the difference$|(?:all )?(?:three|four|five) (?:buttons|commands|states|actions|need|should))",
      `^(?:${effect}s (?:the|a|an|all)|should ${effect} (?:the|a|an|all)) \\S+`,
    ],
    dropDetail: [`^${drop} (?:the|those|these) (?:\\S+ )?${detail}$`],
    dropSomething: [`^${drop} (?:the|those|these) (?!(?:\\S+ )*${wholeWork}\\b)\\S+(?: \\S+)?$`],
    settle: [
      "^just (?:use|keep|leave|return|print|show|hardcode|inline)",
      "(?:(?:is|are) (?:fine|enough|ok|okay|good enough)|will do)$",
      "^just finish",
    ],
    amend: [
      "^(?:also|btw|by the way|heads up|for reference|nit|correction|ideally|preferably|try to|feel free|watch out|mind the|bear in mind|plus|additionally|remember|make sure|be sure|ensure|be careful|careful|note(?=$| that)|ps|fyi|keep|leave|skip|use(?! .{1,30} to (?:build|write|create|make|implement))|prefer|avoid|only|except|stick|include|instead|same|rather|call it|name it|go with|option|afterwards)",
      `^${dont} (?!understand|know|get\\b|see\\b)\\S+`,
      "^(?:stop|quit) [a-z]+ing",
      "^(?:one|1|a|two|a few|a couple(?: of)?) (?:more|other|small|quick|little|minor|last) (?:thing|tweak|change|note|request|detail|correction|addition|nit)s?",
      "^(?:while (?:youre|you are|ur)|(?:when|once|after|before) (?:youre|you|that|thats|this is|its done|done)|if (?:you|it|that|they|any\\w*)|i meant|i forgot|forgot to)",
      "^(?:make|change|rename|move|put|give|have|wrap|set|do) (?:it|that|them|those|these)",
      "^(?:it|that|they|those) (?:should|needs?|must|has to)",
      "(?:too|as well|instead|though|tho)$",
      "(?:(?:you|we|should|it|to) also|(?:youre|you are|you just|you) (?:writing|wrote|added|adding|made|making|building|created|changed|missed|forgot)|while (?:youre )?at it|as you go|from now on|going forward|(?:in|to|for) that \\w+|the (?:rest|remaining))",
      "^(?:small|tiny|minor|little|quick) (?:thing|tweak|change|note|nit|correction|detail|addition|fix|adjustment)$",
      "^no (?!idea|module|such|matter|one)\\S+(?: \\S+)?$",
      "^(?:for|in|on) (?:the|that|those|these) \\S+(?: \\S+)?$",
      "^(?:if|when|once) the (?:build|tests?|\\w+) (?:pass|fail|break|finish|is done|are done)\\w*$",
      "^(?:actually|oh and|always|before you|after each|as part of)",
      "^(?:(?:can|could) you )?(?:also|make (?:it|that|them|those|sure))",
      "^(?:do|apply) the same",
      "^(?:that|those) \\S+(?: \\S+)? (?:should|needs?|must|could|can)",
      "(?:(?:that|those) new \\w+|(?:to|for|on|in) (?:that|those|these|it|them)(?: \\w+)?$|the new \\w+(?: \\w+)? (?:should|needs?|must)|when (?:youre )?(?:done|finished)|at the end$|along the way|while you \\w+|same (?:for|thing|way))",
      "^(?:to (?:clarify|be clear)|i mean|clarification|for context|i should (?:mention|add|have said))",
    ],
    topic: [
      "^(?:unrelated|separately|off topic|(?:new|different|separate|another|next|quick|side|random) (?:task|question|topic|thing|issue|request|feature)|on (?:another|a different|a separate) note)",
    ],
    question: [
      "^(?:whats?|hows?|why|wheres?|which|whos?|when (?:should|do|does|is|did|was|will)|is|are|does|did|do (?:i|we|you)|should (?:i|we)|can i|any (?:idea|way)|whens|anyone)",
    ],
    task: [
      `^${ask}(?:add|write|create|build|implement|fix|make|set ?up|generate|explain|describe|show|list|find|review|refactor|rewrite|update|upgrade|bump|migrate|convert|translate|remove|delete|rename|run|deploy|install|configure|debug|investigate|check|design|summari[sz]e|tell|give|document|optimi[sz]e|test|compare|draft|port|replace|move|extract|split|merge|look|figure|analy[sz]e|search|open|read|change|clean|profile|audit|restart|stop|cancel|kill|revert|recommend|suggest|calculate|print|say) \\S+`,
      "^(?:i|we) (?:need|want|would like) (?:a|an|to|some)",
      "^(?:can|could|would) (?:you|u) \\S+",
    ],
    report: [
      "(?:fails|is failing|crashes|throws|hangs|freezes|returns [45]\\d\\d|(?:is|are) (?:broken|slow|down|missing|flaky|swapped|misaligned|disabled)|(?:do|does) nothing|(?:doesnt|dont|does not|do not|wont|isnt|arent|not) (?:work|load|stop|start|build|render|compile)\\w*)",
      "(?:should|shouldnt|needs to|overlaps?|leaks?|looks (?:off|wrong))",
    ],
  },
}
