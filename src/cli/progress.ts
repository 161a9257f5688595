import { printable } from "../secrets/text.js";
import type { Progress } from "../stores/progress.js";

const redrawMilliseconds = 100;
const clearLine = "\r\x1b[K";

/** Shows a counter on standard error, which `done` erases. In a pipe or a log, nothing is written. */
export function showProgress(label: string, total: number): Progress {
  const { stderr } = process;
  let visible = stderr.isTTY && process.env.TERM !== "dumb";
  let count = 0;
  let drawnAt = 0;

  function draw(): void {
    if (!visible || Date.now() - drawnAt < redrawMilliseconds) return;
    drawnAt = Date.now();
    // The counter is cut to the terminal's width, because a line that wraps could not be erased.
    stderr.write(clearLine + `${printable(label)} ${count}/${total}`.slice(0, (stderr.columns || 80) - 1));
  }

  draw();
  return {
    step() {
      count++;
      draw();
    },
    done() {
      if (visible) stderr.write(clearLine);
      // After a failure, work that is still in flight must not draw over the message.
      visible = false;
    },
  };
}
