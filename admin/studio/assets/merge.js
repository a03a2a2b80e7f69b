// Joining two changes to one text.

/** The lines of the base that a text has replaced, from its first difference to its last. */
function changeOf(base, lines) {
  let [from, kept] = [0, 0];
  const shorter = Math.min(base.length, lines.length);
  while (from < shorter && base[from] === lines[from]) from++;
  while (from + kept < shorter && base.at(-1 - kept) === lines.at(-1 - kept)) kept++;
  return { from, to: base.length - kept, lines: lines.slice(from, lines.length - kept) };
}

/** Returns a text with both changes, or null if they touch. */
export function merge(base, ours, theirs) {
  if (ours === base || ours === theirs) return theirs;
  if (theirs === base) return ours;
  const lines = base.split("\n");
  const [first, second] = [ours, theirs].map((text) => changeOf(lines, text.split("\n"))).sort((a, b) => a.from - b.from);
  if (first.to >= second.from) return null;
  return [...lines.slice(0, first.from), ...first.lines, ...lines.slice(first.to, second.from), ...second.lines, ...lines.slice(second.to)].join("\n");
}
