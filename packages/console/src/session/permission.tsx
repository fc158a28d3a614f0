/** A permission request: what exactly would happen, where, and how far each answer reaches. */
import type * as P from "keelson/protocol"
import { useSaved } from "../saved.js"
import { client } from "../store.js"
import { Action } from "../widgets/action.js"
import { Diff } from "../widgets/diff.js"
import { spelledOut } from "./deferred.js"

const wishes: Readonly<Record<string, string>> = {
  bash: "run a command",
  edit: "change a file",
  read: "read a file",
  webfetch: "fetch a web page",
}

const outsideWishes: Readonly<Record<string, string>> = {
  read: "read outside the project",
  write: "make changes outside the project",
}

const texts = (...values: ReadonlyArray<unknown>): ReadonlyArray<string> => [
  ...new Set(values.flat().filter((value) => typeof value === "string")),
]

const Wish = ({ permission, metadata }: P.PermissionRequest) => {
  const wish =
    permission === "external_directory"
      ? (outsideWishes[texts(metadata.access).join()] ?? "reach outside the project")
      : wishes[permission]
  return wish ? (
    <strong>{wish}</strong>
  ) : (
    <>
      use <code>{permission}</code>
    </>
  )
}

export const Permission = ({ request }: { request: P.PermissionRequest }) => {
  const { metadata, patterns, always, permission } = request
  const [instead, setInstead] = useSaved(`answers:${request.id}`)
  const reply = (answer: P.PermissionReply) => async () => {
    await client.replyPermission(request.id, answer, (answer === "reject" && instead.trim()) || undefined)
    setInstead("")
  }
  const [subject] = texts(metadata.command, metadata.url)
  const files = texts(metadata.filepath, metadata.paths)
  const [folder] = texts(metadata.cwd)
  const [diff] = texts(metadata.diff)
  return (
    <>
      <p>
        {request.sessionID === request.rootID ? "The agent" : "A subagent"} wants to <Wish {...request} />.
      </p>
      {(subject !== undefined || files.length === 0) && (
        <pre class="plain">{spelledOut(subject ?? patterns.join("\n"))}</pre>
      )}
      {(folder !== undefined || files.length > 0) && (
        <dl>
          {files.length > 0 && (
            <>
              <dt>{files.length === 1 ? "File" : "Files"}</dt>
              <dd>{spelledOut(files.join("\n"))}</dd>
            </>
          )}
          {folder !== undefined && (
            <>
              <dt>Runs in</dt>
              <dd>{spelledOut(folder)}</dd>
            </>
          )}
        </dl>
      )}
      {diff !== undefined && <Diff patch={spelledOut(diff)} />}
      {metadata.diffOmitted === true && <p class="missing">The change is too large to show.</p>}
      {always.length > 0 && (
        <p class="muted reach">
          “Always allow” stops asking, in this session and its subagents, about{" "}
          {always.includes("*") ? (
            <>
              <strong>every</strong> use of <code>{permission}</code>.
            </>
          ) : (
            <>
              {always.map((pattern, index) => [index > 0 && ", ", <code>{spelledOut(pattern)}</code>])}
              {always.some((pattern) => pattern.includes("*")) && ", where * stands for anything"}.
            </>
          )}
        </p>
      )}
      <form onSubmit={(event) => event.preventDefault()}>
        <input
          aria-label="Say what to do instead"
          placeholder="Or say what to do instead"
          value={instead}
          onInput={(event) => setInstead(event.currentTarget.value)}
        />
        {instead.trim() ? (
          // Allowing would drop the words, so it is not offered beside them.
          <div key="instead" class="actions">
            <button type="button" class="quiet" onClick={() => setInstead("")}>
              Clear
            </button>
            <Action class="primary" submits run={reply("reject")}>
              Reject and send this
            </Action>
          </div>
        ) : (
          <div key="answers" class="actions">
            <Action class="danger" run={reply("reject")}>
              Reject
            </Action>
            {always.length > 0 && <Action run={reply("always")}>Always allow</Action>}
            <Action class="primary" run={reply("once")}>
              Allow once
            </Action>
          </div>
        )}
      </form>
    </>
  )
}
