/** The port for language models. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { ModelRef } from "keelson/protocol"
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
  static readonly layer = (first: Model, ...others: ReadonlyArray<Model>): Layer.Layer<Models> => {
    const all = [first, ...others]
    return Layer.succeed(Models, {
      default: { providerID: first.providerID, modelID: first.modelID },
      all,
      find: (ref) => all.find((model) => sameModel(model, ref)),
    })
  }
}
