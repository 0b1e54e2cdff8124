// A private certificate authority, and a server certificate that it has signed.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { isIP } from 'node:net'
import { join } from 'node:path'
import { tempDir } from './index.js'

/** `authority` is the path of the authority's certificate. */
export function certificateFor(hosts) {
  const cwd = tempDir()
  const make = (name, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`]
    const args = ['req', '-x509', ...key, '-out', `${name}.pem`, '-days', '2', '-subj', `/CN=Test ${name}`, ...more]
    execFileSync('openssl', args, { cwd, stdio: 'pipe' })
  }
  const names = hosts.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`)
  make('authority')
  make(
    'server',
    '-CA',
    'authority.pem',
    '-CAkey',
    'authority.key',
    '-addext',
    `subjectAltName=${names}`,
    '-addext',
    'basicConstraints=CA:FALSE',
  )
  const [key, cert] = ['server.key', 'server.pem'].map((name) => fs.readFileSync(join(cwd, name)))
  return { key, cert, authority: join(cwd, 'authority.pem') }
}
