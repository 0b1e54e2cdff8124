// Tells this machine's addresses from all others.

const LOOPBACK = /^(?:(?:[\w-]+\.){0,5}localhost\.?|127(?:\.\d+){1,3}|0\.0\.0\.0|\[::1?\])(?::[^/?#@]*)?(?:[/?#]|$)/i

/**
 * Whether a URL or a `host:port` is certainly on this machine. A port or a path may be a variable, as in
 * `localhost:$PORT`. A host that is a variable may be anything, so it is not local.
 */
export function isLocalAddress(address: string): boolean {
  if (address === '::1' || /^(?:file|unix|sqlite):/i.test(address)) return true
  return LOOPBACK.test(address.replace(/^[a-z][\w+.-]{0,30}:\/\//i, '').replace(/^[^/?#@]*@/, ''))
}

export function urlsIn(text: string): string[] {
  return text.match(/\b(?:https?|wss?|ftps?|postgres(?:ql)?|mysql|rediss?|mongodb(?:\+srv)?):\/\/[^\s"'`<>),]*/gi) ?? []
}
