/** How a `message.part.delta` joins the text that a listener already has. */

export interface TextDelta {
  /** The length of the part's text before this delta. */
  readonly offset: number
  readonly delta: string
}

/**
 * What a delta adds to `text`: whatever it repeats is skipped. It is `undefined` if something between the two was
 * missed, and then the rest comes with the finished part.
 */
export const addedByDelta = (text: string, { offset, delta }: TextDelta): string | undefined =>
  offset > text.length ? undefined : delta.slice(text.length - offset)

/** The text after a delta, or `undefined` after a gap. */
export const foldDelta = (text: string, delta: TextDelta): string | undefined => {
  const added = addedByDelta(text, delta)
  return added === undefined ? undefined : text + added
}
