/** Refusals. Each stores nothing, and its message names the cause. */
import * as Schema from "effect/Schema"

const message = Schema.String

export class SessionNotFound extends Schema.TaggedError<SessionNotFound>()("SessionNotFound", { message }) {}

/** No such input, message or request, or none that is still in the state that the call needs. */
export class NotFound extends Schema.TaggedError<NotFound>()("NotFound", { message }) {}

export class InvalidInput extends Schema.TaggedError<InvalidInput>()("InvalidInput", { message }) {}

export class UnknownAgent extends Schema.TaggedError<UnknownAgent>()("UnknownAgent", { message }) {}

export class UnknownModel extends Schema.TaggedError<UnknownModel>()("UnknownModel", { message }) {}

/** The `messageID` was used before, with other content or in another session. */
export class MessageIDReused extends Schema.TaggedError<MessageIDReused>()("MessageIDReused", { message }) {}

export class SessionBusy extends Schema.TaggedError<SessionBusy>()("SessionBusy", { message }) {}

/** A rewind would lose something, such as a later change to a file, which the message names. */
export class RewindRefused extends Schema.TaggedError<RewindRefused>()("RewindRefused", { message }) {}

/** Another live process runs the session. The message names it. */
export class OwnedElsewhere extends Schema.TaggedError<OwnedElsewhere>()("OwnedElsewhere", { message }) {}

export class TooLarge extends Schema.TaggedError<TooLarge>()("TooLarge", { message }) {}

export class InboxFull extends Schema.TaggedError<InboxFull>()("InboxFull", { message }) {}

export class StorageUnavailable extends Schema.TaggedError<StorageUnavailable>()("StorageUnavailable", { message }) {}

/** One session's stored data cannot be read. Other sessions are unaffected, and it can still be deleted. */
export class SessionDamaged extends Schema.TaggedError<SessionDamaged>()("SessionDamaged", { message }) {}

/** The subscriber fell too far behind. It should subscribe again from its last cursor. */
export class SubscriberLagged extends Schema.TaggedError<SubscriberLagged>()("SubscriberLagged", { message }) {}

/** What any call on one session can fail with. */
export type ReadError = SessionNotFound | SessionDamaged | StorageUnavailable

/** What any call that changes a run can fail with. */
export type CommandError = ReadError | OwnedElsewhere

export type PromptError =
  | CommandError
  | InvalidInput
  | UnknownAgent
  | UnknownModel
  | MessageIDReused
  | SessionBusy
  | TooLarge
  | InboxFull
