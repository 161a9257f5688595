export interface Progress {
  /** Each call counts one more item as finished. */
  step(): void;
  /** The count must be ended whether the work succeeded or not. */
  done(): void;
}

/** Work on many secrets reports through this callback, so that its caller decides what the user sees. */
export type StartProgress = (label: string, total: number) => Progress;
