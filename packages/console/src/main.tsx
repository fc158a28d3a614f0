/** The console's entry: it draws the app into the page that `keelson serve` sent. */
import { render } from "preact"
import { ignoreSlips } from "./deliberate.js"
import { App } from "./shell/app.js"

ignoreSlips()
render(<App />, document.body)
