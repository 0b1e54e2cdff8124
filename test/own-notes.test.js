// What a coding agent told the model of its own set-up stays out of a rebuilt history. The notes are scripted.
import { expect, test } from 'vitest'
import { withoutSetUp } from '../src/agents/own-notes.ts'

const reminder = (text) => `<system-reminder>\n${text}\n</system-reminder>`
const SKILLS = reminder('The following skills are here: one, two')
const SELECTED = reminder('The user selected lines 1 to 2 of a.js')

test.each([
  ['a prompt after notes', 'user', `${SKILLS}\n${SELECTED}\nFix it.`, `${SELECTED}\nFix it.`],
  ['instruction files', 'user', '# AGENTS.md instructions for /p\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>', ''],
  ['the environment', 'user', '<environment_context>\n<cwd>/p</cwd>\n</environment_context>', ''],
  ['a note after a result', 'tool', `a.js\n\n${SKILLS}`, 'a.js'],
  ['a message of the agent', 'developer', 'Ask before each command.', ''],
  [
    'joined notes',
    'system',
    'You are powered by a model.\n\nThe user sent a new message: stop\n\nAttribution for commits: none',
    'The user sent a new message: stop',
  ],
])('set-up is taken out of %s', (_, role, text, kept) => {
  expect(withoutSetUp(text, role)).toBe(kept)
})

test.each([
  ['user', `Why does it send ${SKILLS} each time?`],
  ['tool', `${SKILLS}\nis the first line of the file`],
  ['assistant', SKILLS],
])('a %s message that only quotes a note stays whole', (role, text) => {
  expect(withoutSetUp(text, role)).toBe(text)
})
