// Judges the code that a command hands to an interpreter, as `python -c` does. The language may be any, so the code is
// searched and not parsed.
import { isLocalAddress, urlsIn } from './hosts.ts'

const NETWORK_CALL = new RegExp(
  [
    String.raw`\b(?:requests|httpx|axios|got|https?)(?:["']\))?\.(?:get|post|put|patch|delete|head|request|stream)\(`,
    String.raw`\b(?:urlopen|urlretrieve|HTTPS?Connection|ClientSession|PoolManager|create_connection|curl_init|axios)\(`,
    String.raw`\b(?:requests\.Session|httpx\.(?:Async)?Client|smtplib\.SMTP|boto3\.\w|Net::HTTP|LWP::|HTTP::Tiny|URI\.open)`,
  ].join('|'),
)

const JAVASCRIPT_NETWORK_CALL = /(?<![.\w])fetch\(|new WebSocket\(/

/** These libraries and calls need not use the network, so they count only beside another machine's URL. */
const MAY_USE_NETWORK =
  /\b(?:import|from) (?:requests|urllib3|httpx|aiohttp)\b|\bundici\b|\b(?:goto|read_csv|read_json|file_get_contents)\(/

const STARTS_PROCESS =
  /\b(?:subprocess|child_process|Open3|Deno\.Command)\b|\b(?:system|popen|execa|shell_exec|spawn)\b ?[("']/

/** A network call counts unless every address in the code is this machine's, and there is one. */
export function callsOutside(code: string, interpreter = ''): boolean {
  // Agents often use Python to edit JavaScript, whose `fetch` is then only text.
  const hasCall = NETWORK_CALL.test(code) || (!interpreter.startsWith('py') && JAVASCRIPT_NETWORK_CALL.test(code))
  const urls = urlsIn(code)
  if (urls.some((url) => !isLocalAddress(url))) return hasCall || MAY_USE_NETWORK.test(code)
  return hasCall && !/localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]/.test(code)
}

/** What stands between two strings of an argument list such as `["git", "-C", dir, "push"]`. */
const BETWEEN_STRINGS = /["'`]\s{0,40},\s{0,40}(?:\[\s{0,40})?((?:[\w.()]{1,40},\s{0,40}){0,3})["'`]/g

/**
 * Every piece of text between two quotes, and every list of strings as one line. An apostrophe in a comment would
 * mislead a search for whole strings, so the code between two strings is returned too.
 */
export function stringsIn(code: string): string[] {
  const joined = code.replace(BETWEEN_STRINGS, (_, variables) => (variables ? ' $argument ' : ' '))
  const pieces = [code, joined].flatMap((text) => ['"', "'", '`'].flatMap((quote) => text.split(quote).slice(1, -1)))
  return [...new Set(pieces)]
}

/** The shell lines that the code may run. */
export function linesIn(code: string): string[] {
  return STARTS_PROCESS.test(code) ? stringsIn(code) : []
}
