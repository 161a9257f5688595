import type { ShowProgress } from "../../framework/definitions.js";
import { printable } from "../../secrets/text.js";
import type { StartProgress } from "../../stores/progress.js";

const maxLinesPerCount = 10;

/** Terraform keeps every line of progress on the screen, so a count is shown at its start and at each tenth. */
export function countsIn(show: ShowProgress): StartProgress {
  return (label, total) => {
    const stride = Math.ceil(total / maxLinesPerCount);
    let count = 0;
    let isDone = false;
    const showCount = () => show(`${printable(label)} ${count}/${total}`);

    showCount();
    return {
      step() {
        count++;
        if (!isDone && (count % stride === 0 || count === total)) showCount();
      },
      done() {
        // After a failure, work that is still in flight must not write to a stream that has ended.
        isDone = true;
      },
    };
  };
}
