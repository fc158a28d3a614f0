/**
 * Gives each model object a name of its own. A session stores only the name, so a name says whose the model is and
 * owes nothing to the order of the agents.
 */
import * as Arr from "effect/Array"
import { InvalidInput, type ModelRef } from "keelson/protocol"
import { formatModelRef } from "#internal/protocol"
import { type AiSdkModel, type AnyModel, isModel, toModel } from "../ai-sdk/model.js"
import { type Agent, ownedBy } from "../domain/agent.js"
import { type Model, type ModelMessage, sameModel } from "../domain/model.js"
import type { AiSdkAgent } from "../foreign/agent.js"
import { type AnyTools, toTools } from "../foreign/tools.js"

export type ModelOrName = ModelRef | AiSdkModel
export type AgentOptions<R = never> = Omit<Agent<R>, "model" | "tools"> & {
  readonly model?: ModelOrName | undefined
  readonly tools?: AnyTools<R> | undefined
}
export type AnyAgent<R = never> = AgentOptions<R> | AiSdkAgent

/** `origin` outlives a copy, so a test's stand-in still answers for the object that an agent holds. */
interface NamedModel extends Model {
  readonly origin?: Model
}

const originOf = (model: NamedModel): Model => model.origin ?? model
const refOf = ({ providerID, modelID }: ModelRef): ModelRef => ({ providerID, modelID })

/** An adapter knows its own replies by its first name. A namesake's signed reasoning is not its own. */
const named = (model: Model, name: ModelRef): NamedModel => {
  const origin = originOf(model)
  if (sameModel(model, name)) return { ...model, ...name, origin, stream: (request) => model.stream(request) }
  const swapped = new WeakMap<ModelMessage, ModelMessage>()
  const swap = (message: ModelMessage): ModelMessage => {
    if (message.role === "user") return message
    const author = sameModel(message.model, name) ? refOf(model) : sameModel(message.model, model) && name
    if (!author) return message
    const copy = swapped.get(message) ?? { ...message, model: author }
    swapped.set(message, copy)
    return copy
  }
  const stream: Model["stream"] = (request) => model.stream({ ...request, messages: request.messages.map(swap) })
  return { ...model, ...name, origin, stream }
}

/**
 * Throws `InvalidInput` for two models of one name, which nothing could tell apart. One of them that is also `held`,
 * by an agent or as a fallback, is left for `nameModels` to name.
 */
export const listModels = (
  [first, ...others]: ReadonlyArray<AnyModel>,
  held: ReadonlyArray<ModelOrName | undefined> = [],
): Arr.NonEmptyArray<Model> => {
  if (!first) throw new InvalidInput({ message: "models: the list is empty." })
  const all = [...new Set([first, ...others].map(toModel))]
  const named = held.flatMap((model) => (isModel(model) ? [toModel(model)] : []))
  const hasNamesake = (model: Model, among: ReadonlyArray<Model>) =>
    among.some((other) => other !== model && sameModel(other, model))
  const rest = all.slice(1).filter((model) => !(named.includes(model) && hasNamesake(model, all)))
  const listed = Arr.prepend(rest, toModel(first))
  const twice = rest.find((model) => hasNamesake(model, listed))
  if (!twice) return listed
  const advice = "Give one its own providerID, or make it an agent's model."
  throw new InvalidInput({ message: `models: two are named ${formatModelRef(twice)}. ${advice}` })
}

/** `all` is `listed`, and then the models that only an agent or the list of fallbacks holds. */
export const nameModels = <R>(
  listed: ReadonlyArray<Model>,
  agents: ReadonlyArray<AgentOptions<R>>,
  fallbacks: ReadonlyArray<ModelOrName> = [],
) => {
  const all = listed.map((model) => named(model, refOf(model)))
  const freeName = (model: ModelRef, count = 1): ModelRef => {
    const name = { providerID: model.providerID + (count > 1 ? `+${count}` : ""), modelID: model.modelID }
    return all.some((other) => sameModel(other, name)) ? freeName(model, count + 1) : name
  }
  const nameOf = (given: ModelOrName, agent?: string): ModelRef => {
    if (!isModel(given)) return refOf(given)
    const model = toModel(given)
    const name = agent === undefined ? freeName(model) : ownedBy(agent, model)
    const fits = (other: Model) =>
      sameModel(other, model) ||
      (agent === undefined ? other.providerID.startsWith(`${model.providerID}+`) : sameModel(other, name))
    const known = all.find((other) => originOf(other) === model && fits(other))
    if (!known) all.push(named(model, name))
    return known ? refOf(known) : name
  }
  const nameAgent = (agent: AgentOptions<R>): Agent<R> => ({
    ...agent,
    tools: agent.tools && toTools(agent.tools, `agents.${agent.name}.tools`),
    model: agent.model && nameOf(agent.model, agent.name),
  })
  return { agents: agents.map(nameAgent), fallbacks: fallbacks.map((model) => nameOf(model)), all }
}
