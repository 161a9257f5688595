/**
 * Only a serial test may steer the date, because this replaces `Date.now` for the whole process. The result moves the
 * date forward by some milliseconds.
 */
export function steeredDate(t) {
  const realNow = Date.now;
  let ahead = 0;
  Date.now = () => realNow() + ahead;
  t.teardown(() => {
    Date.now = realNow;
  });
  return (milliseconds) => (ahead += milliseconds);
}
