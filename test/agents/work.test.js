// A whole piece of work on a Node project replays in the real agents. The model's answers are scripted.
// To run one set-up, add its name: -t codex-default
import { test } from 'vitest'
import { LONG } from '../support/index.js'
import { expectTaskToReplay } from './replays.js'
import { SETUPS } from './setups.js'
import { NODE_TASK } from './tasks.js'

test.for(Object.keys(SETUPS))(
  '%s: the Node task replays at once, in a clone, and after a squash merge, and leaves no trace',
  { timeout: LONG ? 3_600_000 : 300_000 },
  (name) => expectTaskToReplay(SETUPS[name], NODE_TASK),
)
