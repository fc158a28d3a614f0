/** Callbacks that cannot disturb each other or their caller. */

export class Listeners<A> {
  private readonly entries = new Set<{ readonly listener: (value: A) => void }>()

  get size(): number {
    return this.entries.size
  }

  readonly add = (listener: (value: A) => void): (() => void) => {
    const entry = { listener }
    this.entries.add(entry)
    return () => void this.entries.delete(entry)
  }

  emit(value: A): void {
    // A listener that subscribes again while it is called must not be called again.
    for (const entry of Array.from(this.entries)) {
      try {
        if (this.entries.has(entry)) entry.listener(value)
      } catch (error) {
        console.error("A keelson client listener threw:", error)
      }
    }
  }

  clear(): void {
    this.entries.clear()
  }
}
