/** Vendors take few forms of tool name. Any other goes out under a stand-in, and its calls come back under its own. */
import * as Stream from "effect/Stream"
import type { Model } from "./model.js"

const isPortable = (name: string): boolean => /^[a-z_][\w-]{0,63}$/i.test(name)

/** FNV-1a, in at most seven characters. */
const digest = (text: string): string =>
  (
    new TextEncoder().encode(text).reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0
  ).toString(36)

/** The digest keeps `a.b` apart from `a_b`. A history needs this too, since a model may have invented any name. */
export const portableName = (name: string): string =>
  isPortable(name) ? name : `${name.replace(/[^\w-]|^(?=[\d-])/g, "_").slice(0, 56)}_${digest(name)}`

export const withPortableNames =
  (stream: Model["stream"]): Model["stream"] =>
  (request) => {
    if (request.tools.every(({ name }) => isPortable(name))) return stream(request)
    const ownNames = new Map(request.tools.map(({ name }) => [portableName(name), name]))
    const tools = request.tools.map((tool) =>
      isPortable(tool.name) ? tool : { ...tool, name: portableName(tool.name) },
    )
    return Stream.map(stream({ ...request, tools }), (event) =>
      event.type === "tool-call" ? { ...event, name: ownNames.get(event.name) ?? event.name } : event,
    )
  }
