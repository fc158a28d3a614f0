/** The port for language models. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { ModelRef } from "keelson/protocol"
import { type AnyModel, toModel } from "../ai-sdk/model.js"
import { type Model, sameModel } from "../domain/model.js"

export class Models extends Context.Service<
  Models,
  {
    readonly default: ModelRef
    readonly all: ReadonlyArray<Model>
    find(ref: ModelRef): Model | undefined
  }
>()("keelson/Models") {
  /** The first model is the default. */
  static readonly layer = (given: AnyModel, ...others: ReadonlyArray<AnyModel>): Layer.Layer<Models> => {
    const first = toModel(given)
    const all = [first, ...others.map(toModel)]
    return Layer.succeed(Models, {
      default: { providerID: first.providerID, modelID: first.modelID },
      all,
      find: (ref) => all.find((model) => sameModel(model, ref)),
    })
  }
}
