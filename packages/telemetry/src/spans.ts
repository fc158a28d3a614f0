/** Opens and closes spans at the times that the journal recorded. */
import * as Context from "effect/Context"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Tracer from "effect/Tracer"

type Attributes = Readonly<Record<string, string | number | ReadonlyArray<string> | undefined>>

interface Opening {
  readonly name: string
  readonly at: number
  readonly parent: Tracer.Span | undefined
  readonly kind?: Tracer.SpanKind
  readonly attributes: Attributes
}

const nanos = (millis: number): bigint => BigInt(Math.round(millis)) * 1_000_000n

export const annotate = (span: Tracer.Span | undefined, attributes: Attributes): void => {
  if (!span) return
  for (const [key, value] of Object.entries(attributes)) if (value !== undefined) span.attribute(key, value)
}

export const open = (
  tracer: Tracer.Tracer,
  { name, at, parent, kind = "internal", attributes }: Opening,
): Tracer.Span | undefined => {
  // Effect's default tracer sends spans nowhere.
  if (tracer === Tracer.nativeTracer) return undefined
  const span = tracer.span({
    name,
    kind,
    parent: Option.fromUndefinedOr(parent),
    root: parent === undefined,
    startTime: nanos(at),
    annotations: Context.empty(),
    links: [],
    sampled: true,
  })
  annotate(span, attributes)
  return span
}

/** `error` is a tag and never a message, which may quote a prompt or a file. */
export const close = (span: Tracer.Span | undefined, at: number, error?: string): void => {
  annotate(span, { "error.type": error })
  span?.end(nanos(at), error === undefined ? Exit.void : Exit.fail(error))
}
