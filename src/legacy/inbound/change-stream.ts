import { messageEvent } from "../../endpoint/event-stream.js";
import type { RoutedVisit } from "../../endpoint/visit.js";
import { Topic } from "../../state/topic.js";
import { ChangeFeed } from "./change-feed.js";
import { GetStream } from "./get-stream.js";
import type { Session, StreamSignal } from "./session.js";
import { primingEvent } from "./stream-log.js";

/** A stream with this many newer ones beside it was surely abandoned. */
const MAX_NEWER = 4;

/**
 * A session's GET stream, which carries its changes. Of several, on any replicas, the newest speaks.
 * It keeps no log: a change only says "look again", so a resumed stream says that of everything.
 */
export class ChangeStream extends GetStream {
  readonly #session: Session;
  readonly #name = crypto.randomUUID().slice(-12);
  /** Unset until the Bus has put this stream in order among the others. */
  #newer: Set<string> | undefined;
  #feed: ChangeFeed | undefined;
  #sent = 0;

  constructor(visit: RoutedVisit, session: Session) {
    super(visit);
    this.#session = session;
  }

  serve(isResumed: boolean): Promise<void> {
    const { streams, profile, venue } = this.#session;
    return this.open(async () => {
      this.over.onAbort(await streams.listen((signal) => this.#hear(signal)));
      this.over.onAbort(() => {
        this.#feed?.stop();
        streams.hint({ kind: "closed", stream: this.#name });
      });
      this.over.onAbort(venue.shared.bus.onGap(() => this.#refresh(true)));
      await streams.send({ kind: "opened", stream: this.#name });
      // The head goes out once we listen, so that a caller who has it misses nothing.
      await this.#speak(isResumed);
      if (this.#sent === 0) void this.events.send(primingEvent(`${this.#name}.0`, profile.version) || ": open\n\n");
    }, this.#session);
  }

  #hear(signal: StreamSignal): void {
    if (signal.kind === "refilter") {
      const reply = new Topic(this.#session.venue.shared.bus, signal.replyTo);
      void this.#refresh(false)?.then(() => reply.hint({}));
    } else if (signal.stream === this.#name) this.#newer ??= new Set();
    else if (signal.kind === "closed") {
      if (this.#newer?.delete(signal.stream)) void this.#speak(false);
    } else if (this.#newer) {
      this.#newer.add(signal.stream);
      this.#feed?.stop();
      this.#feed = undefined;
      if (this.#newer.size >= MAX_NEWER) this.over.abort();
    }
  }

  #speak(afterGap: boolean): Promise<void> | undefined {
    if (this.over.aborted || this.#newer?.size) return undefined;
    const session = this.#session;
    const send = (json: string) => {
      const priming = this.#sent === 0 ? primingEvent(`${this.#name}.0`, session.profile.version) : "";
      return this.events.send(`${priming}id: ${this.#name}.${++this.#sent}\n${messageEvent(json)}`);
    };
    this.#feed ??= new ChangeFeed(session, this.visit.principal, { send }, () => session.subscriptions());
    return this.#refresh(afterGap);
  }

  /** If the subscriptions cannot be read, the stream ends, and the caller's next one tries again. */
  #refresh(afterGap: boolean): Promise<void> | undefined {
    return this.#feed?.refresh(afterGap).catch(() => this.over.abort());
  }
}
