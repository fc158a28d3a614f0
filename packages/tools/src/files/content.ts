/** Tells text, images and other binary data apart by their first bytes. */

const imageSignatures: ReadonlyArray<readonly [mime: string, hex: RegExp]> = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
]

export const imageType = (start: Buffer): string | undefined => {
  const hex = start.toString("hex", 0, 12)
  return imageSignatures.find(([, signature]) => signature.test(hex))?.[0]
}

/** Git's test: a NUL near the start. */
export const isBinary = (start: Buffer): boolean => start.subarray(0, 8000).includes(0)

export const isUtf16 = (start: Buffer): boolean => /^(fffe|feff)/.test(start.toString("hex", 0, 2))
