/** The `keelson` command. Each subcommand declares its flags in `commands/`, and loads the rest only when it runs. */
import * as BunServices from "@effect/platform-bun/BunServices"
import * as CliConfig from "effect/cli/CliConfig"
import * as CliOutput from "effect/cli/CliOutput"
import * as Command from "effect/cli/Command"
import * as GlobalFlag from "effect/cli/GlobalFlag"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { chat } from "./commands/chat.js"
import { acp, codex } from "./commands/agents.js"
import { compile } from "./commands/compile.js"
import { config } from "./commands/config.js"
import { desk } from "./commands/desk.js"
import { fakeProvider } from "./commands/fake-provider.js"
import { inspect } from "./commands/inspect.js"
import { intents } from "./commands/intents.js"
import { migrate } from "./commands/migrate.js"
import { exportSession, fork, importSession, remove } from "./commands/portable.js"
import { replay, report } from "./commands/report.js"
import { run } from "./commands/run.js"
import { serve } from "./commands/serve.js"
import { sessions } from "./commands/sessions.js"
import { trust } from "./commands/trust.js"
import { exitCodeOf } from "./exit.js"
import { followProxyOnNode, loopbackExemption } from "./proxy.js"
import { version } from "./version.js"

const keelson = Command.make("keelson").pipe(
  Command.withDescription("Host AI agent sessions that own their prompts, retry what can recover and survive a crash."),
  Command.withSubcommands([
    chat,
    serve,
    run,
    sessions,
    inspect,
    report,
    replay,
    fork,
    remove,
    exportSession,
    importSession,
    migrate,
    config,
    trust,
    intents,
    acp,
    codex,
    fakeProvider,
    desk,
    compile,
  ]),
)

const environment = Layer.mergeAll(
  BunServices.layer,
  CliConfig.layer({ builtIns: [GlobalFlag.Help, GlobalFlag.Version, GlobalFlag.Completions, GlobalFlag.LogLevel] }),
  // A mistyped command gets one line from `exitCodeOf`, in place of the whole help text.
  CliOutput.layerPresenter({
    present: (event) => (event._tag === "InvalidInvocation" ? Effect.void : CliOutput.defaultPresenter.present(event)),
  }),
  Layer.succeed(Logger.LogToStderr, true),
)

Object.assign(process.env, loopbackExemption(process.env))

followProxyOnNode(process.env).pipe(
  Effect.andThen(Command.run(keelson, { version })),
  Effect.provide(environment),
  Effect.matchCauseEffect({ onSuccess: () => Effect.succeed(0), onFailure: exitCodeOf }),
  Effect.map((exitCode) => process.exit(exitCode)),
  Effect.runFork,
)
