/** How a `message.part.delta` joins the text that a listener already has. */

export interface TextDelta {
  /** The length of the part's text before this delta. */
  readonly offset: number
  readonly delta: string
}

/**
 * The text after a delta, which always begins with `text`: whatever the delta repeats is skipped. It is `undefined`
 * if something between the two was missed, and then the rest comes with the finished part.
 */
export const foldDelta = (text: string, { offset, delta }: TextDelta): string | undefined =>
  offset > text.length ? undefined : text + delta.slice(text.length - offset)
