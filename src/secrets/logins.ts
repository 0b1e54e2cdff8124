// Passwords and tokens that are known by their place in a URL or a command line.
import { isStandIn, looksRandom } from './looks.ts'
import type { Secret } from './secret.ts'
import type { Sign } from './signs.ts'

const LOGINS = [
  /:\/\/(?<user>[^\s:/"'@[]{0,200}):(?<value>[^\s/"]{1,200}|[^\s"@]{1,200})@(?=[\w[$])/dg,
  /curl [^\n]{0,200}?(?:-u|--user) ["']?(?<user>[^\s:"']{1,200}):(?<value>[^\s"']{1,200})/dg,
  /\bmysql\w* [^\n]{0,200}?(?<= )-p["']?(?<value>[^\s"']{1,200})/dg,
]

/** git takes a token in the place of a user's name. */
const TOKEN_LOGIN = /:\/\/(?<value>[\w-]{20,200})@(?=\w)/dg

/** Found in any text, or any JSON of it, that holds a login. */
export const LOGIN_SIGN: Sign = {
  starts: ['@', 'curl', 'mysql'],
  pattern: /@(?<=\/[^\s/]{0,200}:[^\s@]{1,200}@|\/[\w-]{20,200}@)|curl |mysql/,
}

function isPassword(value: string, user: string | undefined): boolean {
  // `host:8080/a@b` has a port, not a password.
  return value.length >= 4 && value !== user && !isStandIn(value) && !/^\d{1,5}(?:[/?#]|$)/.test(value)
}

export function findLogins(text: string): Secret[] {
  if (!LOGIN_SIGN.pattern.test(text)) return []
  return [...LOGINS, TOKEN_LOGIN].flatMap((pattern) =>
    [...text.matchAll(pattern)].flatMap(({ groups, indices }) => {
      const { value = '', user } = groups!
      const [start, end] = indices!.groups!.value!
      const kind = pattern === TOKEN_LOGIN ? looksRandom(value) && 'secret' : isPassword(value, user) && 'password'
      return kind ? [{ kind, value, start, end, guessable: true }] : []
    }),
  )
}

/** Whether a text that is still coming ends where a login is being given. */
export function endsInLogin(text: string): boolean {
  return /:\/\/[\w-]{10,}@?$|:\/\/[^\s:/"'@]*:(?!\d+\/)[^\s"]*$|(?:-u|--user) \S+:\S*$|\bmysql.* -p\S*$/.test(
    text.slice(-500),
  )
}
