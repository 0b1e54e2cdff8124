// As work.test.js, for the second task. It is a file of its own so that another core can run it.
import { test } from 'vitest'
import { LONG } from '../support/index.js'
import { expectTaskToReplay } from './replays.js'
import { DEFAULT_SETUPS, SETUPS } from './setups.js'
import { PYTHON_TASK } from './tasks.js'

test.for(DEFAULT_SETUPS)(
  '%s: the Python task replays at once, in a clone, and after a squash merge, and leaves no trace',
  { timeout: LONG ? 3_600_000 : 300_000 },
  (name) => expectTaskToReplay(SETUPS[name], PYTHON_TASK),
)
