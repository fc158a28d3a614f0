/** Loads the configuration of a directory from the user's files, the project's files and the environment. */
import * as Effect from "effect/Effect"
import { defaultLimits } from "keelson/engine"
import { parseModelRef } from "#internal/protocol"
import { isPrivateHostEntry } from "#internal/tools"
import { grant, isTrusted, UntrustedProject } from "./trust/records.js"
import { requestsOf } from "./trust/requests.js"
import { resolveAgents, rulesInForce } from "./config/agents.js"
import { resolveBackends } from "./config/backends.js"
import { loadCommands } from "./config/commands.js"
import type { Config } from "./config/config.js"
import { resolveControl, smallModelWarnings } from "./config/control.js"
import { discover, type Source } from "./config/discover.js"
import { ConfigError, type Document, type Env, fieldError } from "./config/document.js"
import { parseJsonc } from "./config/jsonc.js"
import { parseMarkdownAgent } from "./config/markdown-agent.js"
import type { Place } from "./config/patterns.js"
import {
  checkHeaders,
  expectedModel,
  expectedUrl,
  isHttpUrl,
  resolveModel,
  resolveProviders,
  whyMissing,
} from "./config/providers.js"
import { isDistinctive, screen, secretsOf } from "./config/secrets.js"
import { isOnlySwitch, merge, type Settings, settingsOf } from "./config/settings.js"
import { respell } from "./config/spellings.js"
import { fillBare } from "./config/substitute.js"
import { readText } from "./config/text.js"
import { modelWarnings } from "./config/model-warnings.js"
import { warningsOf } from "./config/warnings.js"

const read = Effect.fnUntraced(function* ({ file, agent, text }: Source & { readonly text: string }, place: Place) {
  const document = yield* agent === undefined
    ? parseJsonc(file, fillBare(text, place.env))
    : parseMarkdownAgent(file, agent, text)
  return { text, ...(yield* settingsOf(respell(document), place, agent === undefined ? "fill" : "keep")) }
})

const resolveMcp = Effect.fnUntraced(function* (documents: ReadonlyArray<Document>, { mcp = {} }: Settings) {
  const enabled = Object.entries(mcp).filter(([, server]) => server.enabled !== false && !isOnlySwitch(server))
  const servers = yield* Effect.forEach(enabled, ([name, server]) =>
    Effect.gen(function* () {
      const type = server.type ?? (server.url === undefined ? "local" : "remote")
      if (type === "local" && !server.command?.[0]) {
        return yield* fieldError(documents, ["mcp", name, "command"], "expected a list of a program and its arguments")
      }
      if (type === "remote" && !isHttpUrl(server.url ?? "")) {
        return yield* fieldError(documents, ["mcp", name, "url"], expectedUrl)
      }
      yield* checkHeaders(documents, ["mcp", name, "headers"], server.headers)
      return [name, { ...server, type }] as const
    }),
  )
  return Object.fromEntries(servers)
})

const resolveRetry = Effect.fnUntraced(function* (
  documents: ReadonlyArray<Document>,
  { retry: { fallback = [], ...retry } = {} }: Settings,
  providers: Config["provider"],
) {
  const fallbacks = yield* Effect.forEach(fallback, (name, index) => {
    const ref = parseModelRef(name.trim())
    const problem = ref && whyMissing(providers, ref)
    return ref && !problem
      ? Effect.succeed(ref)
      : Effect.fail(fieldError(documents, ["retry", "fallback", index], problem ?? expectedModel))
  })
  return { parkOnQuota: false, ...retry, fallbacks }
})

const distinct = (...lists: ReadonlyArray<ReadonlyArray<string> | undefined>): ReadonlyArray<string> => [
  ...new Set(lists.flatMap((list) => list ?? []).filter((item) => item !== "")),
]

const resolveWebfetch = (documents: ReadonlyArray<Document>, { webfetch }: Settings) => {
  const allowPrivate = distinct(webfetch?.allowPrivate)
  const bad = allowPrivate.find((entry) => !isPrivateHostEntry(entry))
  if (bad === undefined) return Effect.succeed({ allowPrivate })
  const expected = `expected a host, a host with a port, or a range such as 10.0.0.0/8, not "${bad}"`
  return Effect.fail(fieldError(documents, ["webfetch", "allowPrivate"], expected))
}

const resolve = Effect.fnUntraced(function* (documents: ReadonlyArray<Document>, settings: Settings, place: Place) {
  const { env } = place
  const provider = yield* resolveProviders(documents, settings, place)
  const model = yield* resolveModel(documents, settings, provider, env)
  const agents = yield* resolveAgents(documents, settings)
  // Another agent's model is checked when it is used: shared agents often name providers that only some people have.
  const missing = agents[0].model && whyMissing(provider, agents[0].model)
  if (missing) return yield* fieldError(documents, ["agent", agents[0].name, "model"], missing)
  const { server = {} } = settings
  return {
    files: documents.map(({ file }) => file),
    model,
    provider,
    agents,
    backends: yield* resolveBackends(documents, settings),
    permission: rulesInForce(settings),
    mcp: yield* resolveMcp(documents, settings),
    instructions: distinct(settings.instructions),
    control: yield* resolveControl(documents, settings, provider, agents[0].model ?? model),
    retry: yield* resolveRetry(documents, settings, provider),
    compaction: { auto: settings.compaction?.auto ?? true },
    webfetch: yield* resolveWebfetch(documents, settings),
    role: settings.role,
    limits: Object.assign({}, defaultLimits, settings.limits),
    server: {
      allowedOrigins: distinct(server.allowedOrigins, server.cors),
      allowedHosts: distinct(server.allowedHosts),
    },
  }
})

/** Each file is read once, so that what is loaded is what was trusted. The project's are not yet interpreted. */
const gather = Effect.fnUntraced(function* (place: Place) {
  const { sources, passedOver } = yield* discover(place.directory, place.env)
  const texts = yield* Effect.forEach(sources, (one) => Effect.map(readText(one.file), (text) => ({ ...one, text })))
  const own = yield* Effect.forEach(
    texts.filter(({ ofProject }) => !ofProject),
    (source) => read(source, place),
  )
  const project = texts.filter(({ ofProject }) => ofProject)
  const requests = requestsOf(project, own.map((file) => file.settings).reduce(merge, {}), place)
  return { own, project, passedOver, requests }
})

/** All that the project asks for, trusted or not. */
export const trustRequests = (place: Place) => Effect.flatMap(gather(place), ({ requests }) => requests)

export const loadConfig = Effect.fnUntraced(function* (options: {
  readonly directory: string
  readonly env: Env
  readonly trustProject?: boolean | undefined
}): Effect.fn.Return<Config, ConfigError> {
  const { directory, env } = options
  const { own, project, passedOver, requests } = yield* gather(options)
  if (!options.trustProject) {
    const untrusted = (yield* requests).filter((request) => !isTrusted(request, env))
    // The variable answers as a person would. Where the answer cannot be kept, as in a read-only home, it holds for this start.
    if (env.KEELSON_TRUST_PROJECT === "1") yield* Effect.ignore(grant(untrusted, env))
    else if (untrusted.length > 0) return yield* new UntrustedProject(directory, untrusted)
  }
  const files = [...own, ...(yield* Effect.forEach(project, (source) => read(source, options)))]
  const settings = files.map((file) => file.settings)
  const documents = files.map((file) => file.document)
  const secrets = secretsOf(settings, files.map((file) => file.text).join("\n"), env)
  const merged = settings.reduce(merge, {})
  const hide = (text: string) => screen(text, secrets.filter(isDistinctive))
  const config = yield* resolve(documents, merged, options).pipe(
    // These errors quote names, and a secret may have been put where a name belongs.
    Effect.mapError(({ file, lineNumber, reason }) => new ConfigError({ file, lineNumber, reason: hide(reason) })),
  )
  const inUse = [config.model, ...config.agents.map(({ model }) => model), ...config.retry.fallbacks]
  const { commands, warnings: commandWarnings } = yield* loadCommands(files, options)
  const warnings = [
    ...(yield* warningsOf({ files, passedOver, merged, config })),
    ...smallModelWarnings(documents, merged, config.provider),
    ...modelWarnings(config.provider, inUse),
    ...commandWarnings,
  ]
  return { ...config, commands, secrets, warnings: warnings.map(hide) }
})
