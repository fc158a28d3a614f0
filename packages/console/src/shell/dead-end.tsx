/** Says why there is nothing to show, and offers a way back. */
import { home } from "../route.js"

export const DeadEnd = ({ title, reason, retry }: { title: string; reason: string; retry?: () => void }) => (
  <section class="centered">
    <h1>{title}</h1>
    <p class="muted">{reason}</p>
    <div class="actions">
      {retry && <button onClick={retry}>Try again</button>}
      <a class="button primary" href={home}>
        Back to sessions
      </a>
    </div>
  </section>
)
