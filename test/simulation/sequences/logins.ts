import { secretName } from "../consumers.js";
import { Violation } from "./auditor.js";

/**
 * After every change of the store or the database, the database must hold the published value, and the one published
 * before it until another password is staged for that login. The result throws if that has ever been untrue.
 */
export function watchLogins({ server, database, value }, count) {
  const logsIn = ({ username, password }) => database.passwords[username] === password;
  let [current, previous, broken] = [];

  function look() {
    const published = value(secretName);
    if (current && published.username !== current.username) {
      previous = current;
      count("switches of login");
    }
    current = published;
    const staged = server.contents.names().flatMap((name) => (name.endsWith("-next") && value(name)) || []);
    if (staged.some(({ username, password }) => username === previous?.username && password !== previous.password))
      previous = undefined;

    if (current && !logsIn(current)) broken ??= "A client with the published value was turned away.";
    if (previous && !logsIn(previous)) broken ??= "A client with the previous value was turned away before its turn.";
  }

  // The provider would take an error in a store call for a failing store, so it is thrown later.
  server.afterCall = ({ changes }) => changes && look();
  database.afterUpdate = look;
  return () => {
    look();
    if (broken) throw new Violation(broken);
  };
}
