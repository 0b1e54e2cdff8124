// Judges the code that a command hands to an interpreter, as `python -c` does. The language may be any, so the code is
// searched and not parsed.
import { isLocalAddress, urlsIn } from './hosts.ts'

const NETWORK_CALL = new RegExp(
  [
    String.raw`(?<![.\w])fetch\(|new WebSocket\(`,
    String.raw`\b(?:requests|httpx|axios|got|https?)(?:["']\))?\.(?:get|post|put|patch|delete|head|request|stream)\(`,
    String.raw`\b(?:urlopen|urlretrieve|HTTPS?Connection|ClientSession|PoolManager|create_connection|curl_init|axios)\(`,
    String.raw`\b(?:requests\.Session|httpx\.(?:Async)?Client|smtplib\.SMTP|boto3\.\w|Net::HTTP|LWP::|HTTP::Tiny|URI\.open)`,
  ].join('|'),
)

/** These calls take a file or a URL alike, so they count only beside a URL. */
const MAY_USE_NETWORK =
  /\b(?:requests|urllib3?|httpx|aiohttp|undici|goto|read_csv|read_json|file_get_contents)\b|\.fetch\(/

const STARTS_PROCESS =
  /\b(?:subprocess|child_process|Open3|Deno\.Command)\b|\b(?:system|popen|execa|shell_exec|spawn)\b ?[("']/

export function callsOutside(code: string): boolean {
  const urls = urlsIn(code)
  if (urls.some((url) => !isLocalAddress(url))) return NETWORK_CALL.test(code) || MAY_USE_NETWORK.test(code)
  return NETWORK_CALL.test(code) && !/localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]/.test(code)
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
