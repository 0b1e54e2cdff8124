// Codex's patch format, which opencode also takes.

/** The files that a patch adds, changes, deletes or moves something to. */
export function filesOfPatch(patch: string): string[] {
  const headers = patch.matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)/gm)
  return [...headers].map(([, path]) => path!.trim())
}
