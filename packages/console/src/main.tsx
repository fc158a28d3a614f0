/** The console's entry: it draws the app into the page that `keelson serve` sent. */
import { render } from "preact"
import { App } from "./shell/app.js"

render(<App />, document.body)
