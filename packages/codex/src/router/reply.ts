/** Translates the `edit_file` calls of one reply into calls that Codex can run. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { carrying } from "./history.js"
import { type Fields, isFields, parseFields } from "./json.js"
import { EditRefused, patchOf, refuse, replaceOnce } from "./patch.js"
import { isEditCall, type Layout } from "./tools.js"
import { locate, readText, type Workspace } from "./workspace.js"

const decodeEdit = Schema.decodeUnknownEffect(
  Schema.fromJsonString(Schema.Struct({ path: Schema.String, old_text: Schema.String, new_text: Schema.String })),
)

const malformed = () => new EditRefused({ message: "The arguments must be the strings path, old_text and new_text." })

const makeItemTranslator = (layout: Layout, workspace: Workspace) => {
  // Codex may not yet have applied this reply's earlier edits, so later ones build on their results.
  const edited = new Map<string, string>()
  const standIns = new Map<unknown, Fields>()
  let otherToolCalled = false

  const create = (before: string | undefined, text: string) => {
    if (before !== undefined) return refuse("The file already exists, and an empty old_text only creates one.")
    // A patch that adds a file overwrites silently.
    if (otherToolCalled) return refuse("An earlier call in this reply may create the same file. Call edit_file again.")
    return Effect.succeed(text)
  }

  const patchFor = Effect.fnUntraced(function* (call: Fields) {
    const edit = yield* Effect.mapError(decodeEdit(call.arguments), malformed)
    const path = yield* locate(edit.path, workspace)
    const before = edited.get(path) ?? (yield* readText(path))
    const after = yield* edit.old_text === ""
      ? create(before, edit.new_text)
      : before === undefined
        ? refuse("The file does not exist. An empty old_text creates it.")
        : replaceOnce(before, edit.old_text, edit.new_text)
    const patch = yield* patchOf({ path, before, after })
    edited.set(path, after)
    return patch
  })

  const standInFor = (call: Fields) =>
    Effect.match(patchFor(call), {
      onSuccess: (patch) =>
        carrying({ type: "custom_tool_call", status: "completed", call_id: call.call_id, ...layout(patch) }, call),
      // Codex answers "unsupported call", and the next request has the reason put in its place.
      onFailure: ({ message }) => carrying(call, call, `Edit refused, nothing changed: ${message}`),
    })

  return Effect.fnUntraced(function* (item: unknown) {
    if (!isEditCall(item)) {
      otherToolCalled ||= isFields(item) && item.call_id !== undefined && item.name !== "update_plan"
      return item
    }
    const standIn = standIns.get(item.call_id) ?? (yield* standInFor(item))
    standIns.set(item.call_id, standIn)
    return standIn
  })
}

const frameOf = (event: Fields) => `event: ${String(event.type)}\ndata: ${JSON.stringify(event)}\n\n`

const eventOf = (frame: string) =>
  parseFields(
    frame
      .split(/\r?\n/)
      .flatMap((line) => (line.startsWith("data:") ? [line.slice(5)] : []))
      .join("\n"),
  )

export const makeReplyTranslator = (layout: Layout, workspace: Workspace) => {
  const translateItem = makeItemTranslator(layout, workspace)
  const heldBack = new Set<unknown>()

  const response = (body: Fields): Effect.Effect<Fields> =>
    Array.isArray(body.output)
      ? Effect.map(Effect.forEach(body.output, translateItem), (output) => ({ ...body, output }))
      : Effect.succeed(body)

  /** Gives what to send for one server-sent event: most pass as they came. */
  const frame = Effect.fnUntraced(function* (raw: string) {
    const event = eventOf(raw)
    if (event === undefined) return raw
    const { type, item } = event
    if (type === "response.output_item.added" && isEditCall(item)) {
      heldBack.add(item.id)
      // A comment keeps the connection busy while a long edit is written.
      return ":\n\n"
    }
    if (String(type).startsWith("response.function_call_arguments.") && heldBack.has(event.item_id)) return ":\n\n"
    if (type === "response.output_item.done") {
      const standIn = yield* translateItem(item)
      if (standIn === item) return raw
      return (
        frameOf({ ...event, type: "response.output_item.added", item: standIn }) + frameOf({ ...event, item: standIn })
      )
    }
    if (type !== "response.completed" || !isFields(event.response)) return raw
    return frameOf({ ...event, response: yield* response(event.response) })
  })

  return { response, frame }
}
