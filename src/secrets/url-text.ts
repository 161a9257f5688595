const schemeAndRest = /(:\/\/|\b(?:s3|postgres(?:ql)?|https?):\/?(?![/\s]))(.*)/is;

/**
 * This pattern finds a URL whose scheme is missing or mangled, as in user:password@host. A drive letter is not taken
 * for a user.
 */
const bareUserPart = /(^|['"=])(?![a-z]:[\\/])(?:\w+\/\/)?[\w.%+-]+:\S{1,1000}@/i;

/** Settings count as a query also where an & or a ; was typed in place of the ?. */
const withoutSettings = (text: string) => text.replace(/([?&;])\w+=.*/s, "$1…");

/** A port is a number, so anything else is the start of a password that the shell cut off at a space or an &. */
const endsInPassword = (authority: string) => /:(?!\d+($|['#]))/.test(authority.replace(/^\[.*\]/, ""));

function hostAndPath(rest: string): string {
  const [beforeQuery = ""] = rest.split("?");
  const [authority = ""] = beforeQuery.split("/");
  // Without a colon or an @ before the first slash, a later @ is part of the path or of the query.
  const userEnd = /[:@]/.test(authority) ? rest.lastIndexOf("@") : -1;
  if (userEnd > beforeQuery.length || (userEnd < 0 && endsInPassword(authority))) return "…";
  // An @ in a stray setting would pass for the end of the user part, and the rest of that setting for the host.
  if (/[&;]\w+=/.test(rest.slice(authority.length, Math.max(userEnd, 0)))) return "…";
  // A second URL, as in a list that was given as one argument, would otherwise pass for part of the path.
  const shown = beforeQuery.slice(userEnd + 1).replace(schemeAndRest, "$1…");
  return (userEnd > authority.length ? "…@" : "") + withoutSettings(shown);
}

/**
 * The user part and the query are left out of every URL in a text, because either may hold a password. People paste
 * passwords without escaping them, so the URL is not parsed: whatever could belong to a password is dropped.
 */
export function withoutCredentials(text: string): string {
  if (schemeAndRest.test(text)) return text.replace(schemeAndRest, (_, start, rest) => start + hostAndPath(rest));
  const mayBeUrl = bareUserPart.test(text) || /[?&;]password=/i.test(text);
  return mayBeUrl ? withoutSettings(text.replace(bareUserPart, "$1…@")) : text;
}
