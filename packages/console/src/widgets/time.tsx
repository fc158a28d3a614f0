/** Text that changes as time passes. */
import { useEffect, useState } from "preact/hooks"
import { duration } from "../format.js"

export const useNow = (everyMillis: number): number => {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick((ticks) => ticks + 1), everyMillis)
    return () => clearInterval(timer)
  }, [everyMillis])
  return Date.now()
}

export const Countdown = ({ until }: { until: number }) => <span role="timer">{duration(until - useNow(250))}</span>
