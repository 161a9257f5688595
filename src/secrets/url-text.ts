/**
 * Leaves the user part and the query out of every URL in a text, because either may hold a password. People paste
 * passwords without escaping them, so the URL is not parsed: whatever could belong to one is dropped.
 */
export function withoutCredentials(text: string): string {
  return text.replace(
    /(:\/\/|\b(?:s3|postgres(?:ql)?|https?):\/?(?![/\s]))(.*)/is,
    (_, start: string, rest: string) => {
      const [beforeQuery = ""] = rest.split("?");
      const [authority = ""] = beforeQuery.split("/");
      // Without a colon or an @ before the first slash, a later @ is part of the path or of the query.
      const userEnd = /[:@]/.test(authority) ? rest.lastIndexOf("@") : -1;
      if (userEnd > beforeQuery.length) return `${start}…`;
      return start + (userEnd > authority.length ? "…@" : "") + beforeQuery.slice(userEnd + 1);
    },
  );
}
