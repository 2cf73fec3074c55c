export interface Invocation<Flags> {
  readonly name: string;
  /** The words that are not flags, up to "--". */
  readonly words: readonly string[];
  /** What follows "--". */
  readonly serverCommand: readonly string[];
  readonly flags: Flags;
  /** Aborts on the first SIGINT, SIGTERM or SIGHUP. A second one ends the process at once. */
  readonly signal: AbortSignal;
}

export interface CommandModule {
  /** The process ends when this settles: with the exit code that it gives, or with that of its error. */
  run(invocation: Invocation<object>): Promise<number>;
}
