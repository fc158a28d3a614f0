/** The entry of the compiled command. */
import "./resolve.js"
import "../main.js"
