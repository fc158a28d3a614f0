/** What each kind of event means to sleep, screening, the indexes and the views. A new one does not compile without a row. */
import type { SessionInfo } from "keelson/protocol"
import { guestInputName, inputName, isGuest, keyName, requestName } from "../names.js"
import { type EventOf, SessionEvent } from "./session-event.js"

interface Row<Event> {
  /** Whether it may give a sleeping run something to do. */
  readonly wakes: boolean
  /** Set when it is stored as given: a reply is replayed under a signature, and a call must run as it was written. */
  readonly verbatim?: true
  /** The name under which the journal finds its commit. */
  name?(event: Event, info: SessionInfo): string | undefined
  /** The id of the message that it creates. */
  creates?(event: Event): string | undefined
  /** Whether the session's info differs after it, and so is published again. */
  changesInfo?(event: Event): boolean
}

const [wakes, quiet] = [{ wakes: true }, { wakes: false }]
const always = () => true
const ifSpent = ({ spent }: { readonly spent?: unknown }) => spent !== undefined

const table: { readonly [Tag in SessionEvent["_tag"]]: Row<EventOf<Tag>> } = {
  Commanded: { ...quiet, verbatim: true },

  Created: { ...wakes, name: ({ key }, info) => key && keyName(info, key) },
  Updated: { ...quiet, changesInfo: always },
  Deleted: quiet,
  Imported: { ...wakes, creates: ({ message }) => message.info.id },
  Copied: wakes,
  Rewound: { ...wakes, changesInfo: always },
  Appended: { ...quiet, creates: ({ message }) => message.info.id, changesInfo: always },
  Kept: { ...wakes, creates: ({ message }) => message.info.id },

  InputAccepted: {
    ...wakes,
    name: ({ input }, info) =>
      !input.delegated && isGuest(info, input.user) ? guestInputName(info.id, input.id) : inputName(info, input.id),
    creates: ({ input, outcome }) => (outcome === "Queued" ? undefined : input.id),
    changesInfo: always,
  },
  InputDue: wakes,
  InputRecurred: wakes,
  InputEdited: wakes,
  InputDelivered: { ...wakes, creates: ({ input }) => input.id, changesInfo: always },
  InputSettled: wakes,
  TurnRetried: { ...wakes, changesInfo: always },
  JudgeAsked: wakes,
  Judged: { ...wakes, changesInfo: ifSpent },
  CallsHeld: wakes,
  QueueHeld: wakes,
  ObjectiveChanged: wakes,
  TodosMuted: wakes,
  TodosWritten: wakes,

  RunStarted: wakes,
  RunReleased: wakes,
  RunClaimed: wakes,
  RunSlept: wakes,
  RunWoke: quiet,
  RunEnding: wakes,
  RunEnded: { ...wakes, changesInfo: ({ ending }) => ending._tag === "Failed" },
  StatusChanged: { ...quiet, verbatim: true },
  Noticed: wakes,
  ReplyOwed: wakes,
  NoticeDelivered: quiet,
  StepStarted: { ...wakes, creates: ({ id }) => id },
  AttemptFailed: { ...wakes, changesInfo: ifSpent },
  AttemptStarted: wakes,
  Replied: { ...wakes, verbatim: true, changesInfo: always },
  OutputGiven: { ...wakes, verbatim: true },
  OutputRefused: wakes,
  StepEnded: { ...wakes, changesInfo: ifSpent },
  Spent: { ...quiet, changesInfo: always },
  StepDropped: wakes,
  CompactionStarted: { ...wakes, creates: ({ id }) => id, changesInfo: always },
  BackendOpened: wakes,
  PromptSent: wakes,
  Progressed: wakes,

  ToolStarted: { ...wakes, verbatim: true },
  ToolNoted: wakes,
  ToolFinished: wakes,
  CallParked: wakes,
  CallPassed: wakes,
  CallAmended: quiet,
  Asked: { ...wakes, name: ({ asked }) => requestName(asked.request.id) },
  RequestClosed: wakes,
  WaitNamed: { ...quiet, name: ({ id }) => requestName(id) },
  Granted: wakes,
  CallDeferred: { ...wakes, verbatim: true, name: ({ call }) => requestName(call.id) },
  CallResolved: wakes,
  Delegated: wakes,
  DelegationsCancelled: wakes,
  DelegationClosed: wakes,
  CallDetached: wakes,
  DelegationDetached: wakes,

  OperationBegan: { ...wakes, verbatim: true },
  OperationEnded: wakes,
  WorkflowStopped: wakes,
  CallWoken: wakes,
  Signalled: { ...quiet, name: ({ key }) => key },
}

export const rowOf = ({ _tag }: SessionEvent): Row<SessionEvent> => table[_tag]

export const createdBy = (event: SessionEvent): string | undefined => rowOf(event).creates?.(event)

export const changesInfo = (event: SessionEvent): boolean => rowOf(event).changesInfo?.(event) === true

export const namesIn = (events: ReadonlyArray<SessionEvent>, info: SessionInfo): ReadonlyArray<string> =>
  events.map((event) => rowOf(event).name?.(event, info)).filter((name) => name !== undefined)
