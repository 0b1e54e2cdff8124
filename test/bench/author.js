// Seeded text that looks like a coding agent's: prose, paths and listings of code.

export class Dice {
  constructor(seed) {
    this.state = seed
  }

  /** From 0 up to 1. */
  unit() {
    this.state = (this.state * 48271) % 2147483647
    return this.state / 2147483647
  }

  chance = (share) => this.unit() < share
  between = (low, high) => low + Math.floor(this.unit() * (high - low + 1))
  /** As likely in each tenfold range as in the next. */
  skewed = (low, high) => Math.round(Math.exp(Math.log(low) + this.unit() * Math.log(high / low)))
  oneOf = (list) => list[this.between(0, list.length - 1)]
  times = (count, make) => Array.from({ length: count }, make)
  hex = (length) => this.times(length, () => this.between(0, 15).toString(16)).join('')
}

const SHORT_WORDS =
  'a an as at be by do go if in is it no of on or so to up we the and for not but can now run see test file code line call this that with from'.split(
    ' ',
  )
const STEMS = 'load pars stor fetch cach quer rout build merg scan sort lock hash split bind'.split(' ')
const ENDINGS = ['er', 'ing', 'ed', 'es', 'able', 'ion', 'al', 'or', 'ure', 'ive', 'ly', 'ant', 'ism', 'y']
const WIDE = ['错误', '修改', '运行', '配置', '代码', '返回', '、', '。', 'エラー', '실행']
const PUNCTUATION = [',', '.', '.', ';', '\n\n', ' `', '`', ' "', '"']

export class Author {
  constructor(dice) {
    this.dice = dice
    this.words = [
      ...SHORT_WORDS,
      ...STEMS.flatMap((a) => ['', ...STEMS].flatMap((b) => ENDINGS.map((ending) => b.slice(0, 3) + a + ending))),
    ]
  }

  word = () => this.words[this.dice.skewed(1, this.words.length) - 1]
  path = () => `lib/${this.word()}/${this.word()}.js`
  sentence = (count, wide) => this.tokens(count, wide).join('').trim()

  tokens(count, wide = false) {
    const { dice } = this
    return dice.times(count, () => {
      if (dice.chance(wide ? 0.7 : 0.012)) return dice.oneOf(WIDE)
      return dice.chance(0.004) ? ' 🙂' : dice.chance(0.13) ? dice.oneOf(PUNCTUATION) : ` ${this.word()}`
    })
  }

  listing(bytes) {
    const { dice, word } = this
    const statements = [
      () => `let ${word()} = await ${word()}(${word()}.${word()}, ${dice.between(1, 500)})`,
      () => `throw new Error("${word()} ${word()}")`,
      () => `/* ${this.sentence(dice.between(4, 12), dice.chance(0.1))} */`,
      () => `${this.path()} ${dice.hex(7)}`,
      () => '})',
    ]
    const lines = []
    for (let size = 0; size < bytes; size += Buffer.byteLength(lines.at(-1)))
      lines.push(`${lines.length + 1}\t${' '.repeat(dice.between(0, 6))}${dice.oneOf(statements)()}\n`)
    return lines.join('')
  }
}
