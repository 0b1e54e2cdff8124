// What the page can still show and find of a session that is damaged.
import fs from 'node:fs'
import { expect } from 'vitest'
import { openStore } from '../../src/index.ts'
import { segmentFiles, tempStore } from '../support/index.js'
import { addTurns, eventually, test, view } from './page.js'

/** Thirty turns in several segments. `spoil` changes the answer of one turn. */
async function thirtyTurns({ isSealed }) {
  const written = await tempStore({ segmentBytes: 8192 })
  const session = await written.create('s')
  addTurns(session, 1, 30)
  await (isSealed ? session.close() : session.flush())
  const spoil = (turn) => {
    for (const file of segmentFiles(written, 's')) {
      const text = fs.readFileSync(file, 'utf8')
      if (text.includes(`answer ${turn}.`)) fs.writeFileSync(file, text.replace(`answer ${turn}.`, `ANSWER ${turn}.`))
    }
  }
  return { store: await openStore(written.dir, { segmentBytes: 8192 }), spoil }
}

const PLACES = [
  ['a sealed segment', { isSealed: true, turn: 3 }],
  ['the open segment', { isSealed: false, turn: 30 }],
]

test.each(PLACES)('a session that was viewed before %s was damaged shows up to the damage', async (_, place) => {
  const { store, spoil } = await thirtyTurns(place)
  const { page, rows, cards, press, search, status } = await view(store, 'session=s&q=answer')
  await eventually(status).toMatch(/\b30\b/)
  spoil(place.turn)
  await page.reload()
  await eventually(status).toMatch(new RegExp(`\\b${place.turn - 1}\\b`))
  await search(`"answer ${place.turn - 1}."`)
  await eventually(rows).toContainEqual(expect.stringContaining(`answer ${place.turn - 1}.`))
  await press('Conversation')
  await eventually(cards).toContainEqual(expect.stringContaining('answer 2.'))
})

test.each(PLACES)("the home page's search finds what lies just before the damage in %s", async (_, place) => {
  const { store, spoil } = await thirtyTurns(place)
  spoil(place.turn)
  const { page, status, selected } = await view(store, `q="answer ${place.turn - 1}."`)
  await eventually(status).toBe('Found in 1 of 1 session · 1 damaged session could not be searched in full')
  await page.locator('.is-hit').click()
  await eventually(selected).toContain(`answer ${place.turn - 1}.`)
})
