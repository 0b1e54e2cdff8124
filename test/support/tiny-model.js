// Writes a language model in llama.cpp's GGUF format: one layer, a token for each byte, and seeded random weights.
import fs from 'node:fs'
import { seededRandom } from './index.js'

const WIDTH = 32
const HIDDEN = 64
const ALIGNMENT = 32
const SPECIAL = ['<unk>', '<s>', '</s>']
const TOKENS = [
  ...SPECIAL,
  ...Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`),
]

/** The server refuses tools and their results unless the model's template has a place for them. */
const TEMPLATE = `{% if tools %}<tools>{{ tools | tojson }}</tools>{% endif %}
{%- for message in messages %}<{{ message.role }}>{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor %}</{{ message.role }}>
{%- endfor %}{% if add_generation_prompt %}<assistant>{% endif %}`

const bytesOf = (Kind, ...values) => Buffer.from(Kind.from(values).buffer)
const u32 = (value) => bytesOf(Uint32Array, value)
const u64 = (value) => bytesOf(BigUint64Array, BigInt(value))
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)])

/** The format's number for each type of value, and how to write one. */
const TYPES = {
  u32: [4, u32],
  i32: [5, (value) => bytesOf(Int32Array, value)],
  f32: [6, (value) => bytesOf(Float32Array, value)],
  bool: [7, (value) => Buffer.of(Number(value))],
  string: [8, string],
}
const ARRAY = 9

function field([key, type, value]) {
  const [code, write] = TYPES[type]
  const parts = Array.isArray(value)
    ? [u32(ARRAY), u32(code), u64(value.length), ...value.map((one) => write(one))]
    : [u32(code), write(value)]
  return Buffer.concat([string(key), ...parts])
}

const FIELDS = [
  ['general.architecture', 'string', 'llama'],
  ['llama.context_length', 'u32', 1 << 17],
  ['llama.embedding_length', 'u32', WIDTH],
  ['llama.feed_forward_length', 'u32', HIDDEN],
  ['llama.block_count', 'u32', 1],
  ['llama.attention.head_count', 'u32', 1],
  ['llama.attention.layer_norm_rms_epsilon', 'f32', 1e-5],
  ['tokenizer.ggml.model', 'string', 'llama'],
  ['tokenizer.ggml.tokens', 'string', TOKENS],
  ['tokenizer.ggml.scores', 'f32', TOKENS.map(() => 0)],
  // These types are unknown, control and byte.
  ['tokenizer.ggml.token_type', 'i32', TOKENS.map((_, id) => [2, 3, 3][id] ?? 6)],
  ['tokenizer.ggml.add_space_prefix', 'bool', false],
  ['tokenizer.chat_template', 'string', TEMPLATE],
]

function tensorsOf(random) {
  const weights = (columns, rows, at = () => random() - 0.5) => ({
    shape: [columns, rows],
    data: Float32Array.from({ length: columns * rows }, (_, index) => at(Math.floor(index / columns))),
  })
  const norm = { shape: [WIDTH], data: new Float32Array(WIDTH).fill(1) }
  // Only letters get a weight, since the server refuses an answer that is not UTF-8.
  const isLetter = (id) => /[a-z]/.test(String.fromCharCode(id - SPECIAL.length))
  return Object.entries({
    token_embd: weights(WIDTH, TOKENS.length),
    output_norm: norm,
    output: weights(WIDTH, TOKENS.length, (id) => (isLetter(id) ? 20 * (random() - 0.5) : 0)),
    'blk.0.attn_norm': norm,
    ...Object.fromEntries(['q', 'k', 'v', 'output'].map((name) => [`blk.0.attn_${name}`, weights(WIDTH, WIDTH)])),
    'blk.0.ffn_norm': norm,
    'blk.0.ffn_gate': weights(WIDTH, HIDDEN),
    'blk.0.ffn_up': weights(WIDTH, HIDDEN),
    'blk.0.ffn_down': weights(HIDDEN, WIDTH),
  })
}

export function writeTinyModel(path) {
  const below = seededRandom(1)
  const tensors = tensorsOf(() => below(1000) / 1000)
  let offset = 0
  const infos = tensors.map(([name, { shape, data }]) => {
    const info = [string(`${name}.weight`), u32(shape.length), ...shape.map((size) => u64(size)), u32(0), u64(offset)]
    offset += data.byteLength
    return Buffer.concat(info)
  })
  const head = Buffer.concat([
    Buffer.from('GGUF'),
    u32(3),
    u64(tensors.length),
    u64(FIELDS.length),
    ...FIELDS.map(field),
    ...infos,
  ])
  const padding = Buffer.alloc((ALIGNMENT - (head.length % ALIGNMENT)) % ALIGNMENT)
  fs.writeFileSync(path, Buffer.concat([head, padding, ...tensors.map(([, { data }]) => Buffer.from(data.buffer))]))
  return path
}
