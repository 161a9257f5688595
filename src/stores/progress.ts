export interface Progress {
  /** Counts one more item as finished. */
  step(): void;
  /** Ends the count, whether the work succeeded or not. */
  done(): void;
}

/** Work on many secrets reports through this callback, so that its caller decides what the user sees. */
export type StartProgress = (label: string, total: number) => Progress;
