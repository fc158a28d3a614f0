/** What a simulation is given, and the checks that refuse anything else. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { Agent, Budget, EngineOptions, Hooks, Journal, Tool } from "keelson/engine"
import type { ToolGroup } from "keelson/engine"
import { InvalidInput, type Metadata } from "keelson/protocol"
import { isToolGroup, optionShapes, Shapes, toTools } from "#internal/engine"
import type { HostCall } from "./calls.js"

/** One of the host's own tools, and the arguments that the simulated model calls it with. Of several, the seed picks. */
export interface HostTool {
  /** Or a tool set or toolkit of one tool. */
  readonly tool: Tool | ToolGroup
  readonly input: Metadata | ReadonlyArray<Metadata>
}

export const toolOf = (given: HostTool["tool"]): Tool => {
  const [tool, ...others] = toTools([given])
  if (tool && others.length === 0) return tool
  throw new InvalidInput({ message: "tools: each entry takes one tool, as in { tool: { weather }, input }." })
}

/** What an invariant sees. */
export interface Seen {
  /** The calls of the host's tools, oldest first. */
  readonly calls: ReadonlyArray<HostCall>
  /** The story is over, and everything has settled. */
  readonly ended: boolean
}

/** The host's own code. */
export interface HostCode {
  readonly tools?: ReadonlyArray<HostTool> | undefined
  /** The simulated model stands in for any that they name. */
  readonly agents?: ReadonlyArray<Omit<Agent, "model" | "backend"> & { readonly model?: unknown }> | undefined
  readonly hooks?: Hooks | undefined
  readonly budget?: Budget | undefined
  /** What the sessions are created with. */
  readonly metadata?: Metadata | undefined
  /** By name. Each is checked after every action and at the end, and is broken if it throws or gives `false`. */
  readonly invariants?: Readonly<Record<string, (seen: Seen) => unknown>> | undefined
}

export interface Setup extends HostCode {
  /** Makes the host's code afresh for every story that is played, so that none sees the state of another. */
  readonly host?: (() => HostCode | PromiseLike<HostCode>) | undefined
  /** The host's own layers, rules and limits. The layers are built again for every start of a node. */
  readonly engine?: Omit<EngineOptions<unknown>, "models" | "tools" | "storage"> | undefined
  /** Stands between each engine and the simulated disk. */
  readonly journal?: ((disk: Journal["Service"]) => Journal["Service"]) | undefined
}

const { bag, callback, kind, mistakeIn } = Shapes
const { Unknown: any } = Schema
const object = kind("an object", Predicate.isObject)

const code = {
  tools: Schema.Array(
    Schema.Struct({
      tool: kind("a tool, made by tool()", (value) => Predicate.hasProperty(value, "prepare") || isToolGroup(value)),
      input: Schema.Union([Schema.NonEmptyArray(object), object]),
    }),
  ),
  agents: Schema.NonEmptyArray(
    bag<Omit<Agent, "backend" | "mcp">>({
      name: Schema.NonEmptyString,
      description: any,
      mode: any,
      prompt: any,
      instructions: any,
      model: any,
      tools: any,
      permission: any,
      steps: any,
      delivery: any,
      temperature: any,
      topP: any,
    }),
  ),
  hooks: optionShapes.hooks,
  budget: callback,
  metadata: object,
  invariants: Schema.Record(Schema.String, callback),
}

const ofStory = {
  ...code,
  seed: Schema.Int,
  host: callback,
  journal: callback,
  engine: bag<NonNullable<Setup["engine"]>>({
    workspace: any,
    autoRecover: any,
    role: Schema.Literal("worker"),
    hooks: any,
    budget: any,
    agents: any,
    mcp: any,
    permission: any,
    limits: any,
    secrets: any,
    control: any,
    runState: any,
    retryPolicy: any,
    recovery: any,
    compactor: any,
    subagents: any,
    permissions: any,
  }),
}

const shapes = {
  "host()": bag<HostCode>(code),
  story: bag<Setup & { seed: number }>(ofStory),
  simulation: bag<Setup & { seed: number; runs: number }>({
    ...ofStory,
    runs: Schema.Int.check(Schema.isGreaterThan(0)),
  }),
}

/** Throws `InvalidInput`, with the path of the first option that is unknown or ill-typed. */
export const checkOptions = (of: keyof typeof shapes, options: unknown): void => {
  const mistake = mistakeIn("options", shapes[of], options)
  if (mistake) throw new InvalidInput({ message: `Bad option of the ${of}: ${mistake}` })
}

/** The setup of one story, with what `host` makes for it. */
export const freshSetup = async ({ host, ...setup }: Setup): Promise<Setup> => {
  const made = host ? await host() : {}
  checkOptions("host()", made)
  const places = [setup, made, setup.engine ?? {}]
  const twice = Object.keys(code).find((name) => places.filter((place) => Reflect.get(place, name)).length > 1)
  if (twice) throw new InvalidInput({ message: `${twice} is given twice. Give it in one place.` })
  return { ...setup, ...Object.fromEntries(Object.entries(made).filter(([, value]) => value !== undefined)) }
}
