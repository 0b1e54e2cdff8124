// Wrote fixtures/golden-logins, once. The model is a script, and the logins are invented.
import fs from 'node:fs'
import { openStore } from '../../dist/index.js'

const dir = process.argv[2]
if (fs.existsSync(dir)) throw new Error(`${dir} exists, and a golden store never changes.`)

const LOGINS = {
  claude: {
    firstParty: true,
    plan: 'enterprise',
    quiet: [],
    flags: { cachedGrowthBookFeatures: { a_flag: true } },
    limits: { a_feature: { allowed: false } },
    forbidden: { deny: ['Bash(cat:*)'], ask: [] },
  },
  codex: { plan: 'plus', hasBackend: true, hasTmpdir: true },
  pi: { stored: { 'openai-codex': 'oauth' }, defaults: { defaultModel: 'script-1' } },
}

const store = await openStore(dir, { cache: false })
for (const [agent, login] of Object.entries(LOGINS)) {
  const session = await store.create(agent)
  const dirs = {
    cwd: '/work',
    home: '/home/user',
    tmp: '/var/tmp',
    configDir: `/home/user/.${agent}`,
    agentTmp: '/private/tmp',
  }
  session.append('recording/setup', { take: 'golden', projectOnly: true, login }, { ignorable: true })
  session.append('recording/surroundings', { take: 'golden', ...dirs, date: '2027-01-04', agent }, { ignorable: true })
  session.configure({ config: { model: 'script-1' } })
  session.startTurn('Hi')
  session.startStep()
  session.reply('Hello.')
  session.endTurn()
  await session.close()
}
