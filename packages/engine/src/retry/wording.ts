/**
 * How providers name each cause, in English and Chinese. These are matched against `Evidence.words`: lower case, with
 * quotes dropped and `snake_case`, `camelCase` and hyphenated words split, so one phrase covers a sentence and a code.
 */

const anyOf = (...phrases: ReadonlyArray<RegExp>): RegExp =>
  new RegExp(phrases.map(({ source }) => source).join("|"), "m")

export const refusedContent = anyOf(
  /content (management |moderation |safety |usage )?(filter|policy|policies|moderation|exists risk|blocked|violat)/,
  /(usage|safety|acceptable use) (polic|guideline|system|filter|check|reason)|responsible ai|(cyber|bio) policy|policy violation/,
  /\bflagged\b|(prohibited|inappropriate|unsafe|sensitive|harmful) (content|words?|information)|considered high risk/,
  /data inspection failed|new sensitive|(input|output|image|text) (is )?sensitive|moderation blocked|guardrail|content.{0,50}(is|was) blocked/,
  /^(safety|recitation|blocklist|spii|refusal|sensitive)$/,
  /敏感|不安全|内容.{0,6}(违规|审核|不合规|风险)|违禁|安全(策略|审核)/,
)

export const contextTooLong = anyOf(
  /context (length|window|size|limit)( \w+){0,2} (exceed|overflow|full|reached)|context (overflow|too (long|large))/,
  /(exceed|longer than|greater than|larger than|beyond|overflow|too (long|large) for|fit in)[^;]{0,60}\bcontext\b(?! deadline)/,
  /max(imum)? (context|prompt|input|sequence) (length|window|size|tokens)|context length (of|is) only|max(imum)? (model|seq) len/,
  /(prompt|input|conversation|messages?|history|query)( length| tokens?| text)?( is| are| was)? too (long|large|big)/,
  /(prompt|input|total|message) (tokens?|length|size|characters).{0,60}(exceed|over the|must be <|out of range)/,
  /(prompt|input)( \(?\d+ tokens\)?)? exceeds|exceed(s|ed)? (the )?(model( s)? token limit|max(imum)? (message tokens|number of (input )?tokens))/,
  /tokens.{0,30}(more|greater|larger) than (the )?max|exceeds? (the )?max(imum)? (allowed )?(input )?length.{0,12}\d{4}/,
  /too large for (the )?model|exceeds? the (configured|model s maximum) (token )?limit|exceeds? (the )?max(imum)? (allowed )?(input|prompt)/,
  /range of input length|reduce the (length of|input|prompt)|too many (input |prompt )tokens|too many total text bytes|max prompt tokens/,
  /inputs tokens \+ max new tokens|(request|payload|entity|body)( body| size| entity)?( is)? too large|request (payload )?size exceeds|request exceeds the max(imum)? size/,
  /tokens limit reached|token limit exceeded: \d|max tokens must be at least 1, got -|n keep.{0,20}n ctx/,
  /(上下文|输入|prompt|提示词|消息).{0,12}(超长|过长|太长)|(上下文|输入|prompt).{0,8}(长度|tokens?|窗口).{0,8}超|超[过出].{0,12}(上下文|最大长度)/,
)

export const tooManyTools = anyOf(
  /\btools\b.{0,20}(array too long|maximum number of items)|too many (tools|functions)|maximum tools limit/,
  /(at most|more than|maximum of) \d+ (tools|function)/,
)

export const replyLimitTooHigh = anyOf(
  /max (completion |output |new )?tokens.{0,60}(output|completion) tokens/,
  /range of max tokens|invalid max tokens|max tokens.{0,40}less than or equal/,
)

export const needsMoney = anyOf(
  /(insufficient|not enough|no|out of|negative|low) (\w+ ){0,2}(balance|credits?|funds|quota)\b|out of (extra )?usage/,
  /(balance|credits?|funds|quota) (\w+ ){0,2}(too low|insufficient|not enough|depleted|used up|run out|expired)/,
  /(balance|credits?|funds) (\w+ ){0,2}(exhausted|exceeded)|credits? (error|limit)|(used|exhausted) (all|up|your).{0,30}credits/,
  /(more|any|add|purchase|buy|requires?) (usage )?credits|(extra usage|usage credits) (is |are )?required|payment (required|method)/,
  /budget (\w+ ){0,2}exceeded|exceeded (\w+ )?budget|over budget|spend(ing)? (limit|cap)|hard limit|key limit exceeded/,
  /billing (error|not active|disabled|to be enabled|is not enabled|account|issue)|enable billing|arrear|overdue|unpaid|good standing|recharge|top up your/,
  /(plan|subscription|trial|package|promotion) (\w+ ){0,2}(expired|ended|inactive)|requires? (a |an )?(\w+ )?(subscription|paid plan)|usage not included/,
  /plan (does )?not (yet )?(include|support)|no resource package|free (tier|quota|trial).{0,30}(exhausted|used|only)/,
  /欠费|充值|(余额|额度|配额|积分|点数).{0,6}(不足|用尽|用完|耗尽)|(套餐|订阅|资源包).{0,6}(到期|过期)|预扣费/,
)

export const longPeriod = anyOf(
  /\b(daily|weekly|monthly|hourly|for today|today s|[rt]pd)\b|\b(per|a|this|the|by|each) ?(day|week|month|hour)\b|\/ ?(day|week|month)/,
  /\b(\d+|five|seven)[ -]?(hour|day|week)\b|\b\d+ ?[hd] (limit|window|quota|usage)|billing (cycle|period)/,
  /每[日天周月]|[今当单本][日天周月]|[日周月](限额|额度|配额)|小时.{0,6}(上限|限额|额度)/,
)

export const shortPeriod = anyOf(
  /(\b(per|a|every|each)|\/) ?(\d+ )?(min|minute|sec|second)s?\b|\b([rt]pm|[io]tpm|[rtq]ps|qpm)\b|concurren|parallel request limit|max parallel requests|in flight/,
  /每分钟|每秒|分钟内|并发/,
)

export const aLimit = /limit|quota|allowance|too many|exhaust|exceed|\bcap\b|上限|限额|额度|配额|限制/

export const spent = /reached|exceeded|exhausted|used (up|all)|\bhit\b|\bspent\b|已达|达到|用[尽完]|耗尽|超[出过]/

export const planSpent = anyOf(
  /usage (limit|cap|quota)|(session|plan|subscription|premium|free) (\w+ )?(limit|allowance)|(hit|reached) your limit/,
  /quota (\w+ ){0,3}(exceed|exhaust|reached|used)|(exceed|exhaust|reach)\w* (\w+ ){0,4}(quota|allowance)|exhausted your capacity/,
  /set limit exceeded|inference limit|free allocation/,
  /使用上限|用量.{0,6}(上限|超)|(额度|配额|限额).{0,6}(超|上限)|超[出过].{0,6}(额度|配额)/,
)

export const badCredentials = anyOf(
  /(invalid|incorrect|missing|wrong|expired|revoked|bad|no) (x |\w+ )?(api ?key|credentials?|(access|auth|bearer|security) token|authentication|authorization)/,
  /(api ?key|credentials?|(access|auth|oauth|bearer|security|refresh|ide) token).{0,40}(invalid|not valid|expired|revoked|missing|not found|incorrect|disabled|leaked|required)/,
  /token (has |is |has been )?(expired|revoked|invalidated)|expired token|unauthori[sz]ed|unauthenticated|not authori[sz]ed|authentication fail|login fail/,
  /(account|organization|workspace|project|key) (\w+ ){0,3}(disabled|deactivated|suspended|banned|locked|terminated)|deactivated workspace/,
  /access denied|(not|n t) have (access|permission)|must be verified|(location|country|region|territory) (is )?not supported|unsupported country/,
  /access terminated|only (available|authorized) for|not allowed to (access|use)|not licensed/,
  /(令牌|密钥|token|key).{0,6}(无效|过期|非法|错误)|无效的?.{0,4}(令牌|密钥)|(鉴权|认证|验证)失败|无权|未授权|账[户号].{0,6}(锁定|封禁|禁用)/,
)

export const badRequest = anyOf(
  /model.{0,80}(not found|not exist|not supported|decommissioned|deprecated|retired)|(unknown|invalid|unsupported|no such) model|not a valid model/,
  /(unsupported|unknown|unrecognized|invalid|missing( required)?) (request )?(parameter|argument|value|field|schema|json|signature|image|tool|role)/,
  /(timeout|error) while downloading|tool use concurrency/,
  /does not support|no endpoints found|extra inputs are not|field required|deployment not found|roles must alternate|jinja/,
  /tool (use|result|calls?).{0,80}(without|must be followed|corresponding|must be a response|must follow)|thought signature|requires more system memory/,
  /reasoning content.{0,60}(missing|must be passed)|thinking.{0,60}(cannot be modified|must start with)|encrypted content|no tool (output|call) found/,
  /模型.{0,6}不存在|参数.{0,4}(有误|非法|错误|无效)|不支持/,
)

export const overloaded = anyOf(
  /overload|(high|heavy|peak) (demand|load|traffic)|(at|over|no|insufficient|out of|exceeded) capacity|capacity (exceeded|exhausted|constraints|available)/,
  /\bbusy\b|saturated|queue (is )?(full|exceeded)|maximum pending|loading model|model (is )?(currently )?(loading|not ready)|insufficient system resource/,
  /负载|过载|繁忙|访问量过大|拥挤|算力/,
)

export const throttled = anyOf(
  /rate ?limit|(high|too many) concurren|too many (requests|tokens|connections)|throttl|slow down|too (quickly|fast|frequent)|request rate|limit (requests|burst rate)/,
  /resource (has been )?exhausted|cooling down|acceleration limit/,
  /限流|并发|频率|频繁|速率|流量限制|请求数限制|请求过[多快]/,
)

export const serverTrouble = anyOf(
  /timed? ?out|deadline exceeded|(network|connection|connect) (error|reset|refused|closed|lost|failure|terminat)|socket hang up|econn|unexpected eof/,
  /disconnected|^terminated$|stream (\w+ )?(error|closed|ended|interrupted)|bad gateway|temporarily unavailable|service (is )?(currently )?unavailable|no healthy upstream/,
  /(server|we) (had|encountered) an (\w+ )?error|error occurred while processing|you can retry|upstream request failed/,
  /peer closed|incomplete chunked|empty (response|stream)|runner.{0,30}(terminated|stopped)|model (has )?crashed/,
  /网络(错误|异常)|超时|(内部|系统|服务器?)(错误|异常)|暂时?不可用/,
)

export const invitesRetry =
  /internal (server )?error|server error|(try|retry)( your request)? (again|later)|please retry|稍[后候].{0,2}试|请重试/
