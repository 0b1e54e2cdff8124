// What each provider refuses in a request, from its SDK's types, its docs and its error messages.
// It shares no code with the renderers. Each function gives the list of a body's faults.

const NAME = /^[a-zA-Z0-9_-]+$/
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']
const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']

const isRecord = (value) => value?.constructor === Object
const isName = (name, longest) => NAME.test(name) && name.length <= longest
const isImageUrl = (url) => /^https?:/.test(url) || IMAGE_TYPES.some((type) => url.startsWith(`data:${type};base64,`))

function isJsonObject(text) {
  try {
    return isRecord(JSON.parse(text))
  } catch {
    return false
  }
}

function rulebook(check) {
  return (body) => {
    const faults = []
    const demand = (holds, fault) => holds || faults.push(fault)
    const only = (value, keys, what) =>
      Object.keys(value).forEach((key) => demand(keys.split(' ').includes(key), `${what} has the unknown field ${key}`))
    check(body, demand, only)
    return faults
  }
}

function checkTools(tools, demand, { longest, schemaOf }) {
  demand(tools === undefined || tools.length > 0, 'the list of tools is empty')
  const names = (tools ?? []).map(({ name }) => name)
  demand(new Set(names).size === names.length, 'two tools have one name')
  for (const tool of tools ?? []) {
    demand(isName(tool.name, longest), `a tool is named ${tool.name}`)
    demand((schemaOf(tool) ?? { type: 'object' }).type === 'object', `the input of ${tool.name} is no object`)
  }
}

const openai = rulebook((body, demand, only) => {
  demand(body.messages.length > 0, 'there is no message')
  demand(EFFORTS.includes(body.reasoning_effort ?? 'low'), `the effort is ${body.reasoning_effort}`)
  demand(!(/^(o\d|gpt-5)/.test(body.model) && 'max_tokens' in body), 'a reasoning model is given max_tokens')
  checkTools(
    body.tools?.map((tool) => tool.function),
    demand,
    { longest: 64, schemaOf: (tool) => tool.parameters },
  )
  let open = []
  for (const message of body.messages) {
    if (message.role === 'tool') {
      only(message, 'role content tool_call_id', 'a result')
      demand(open.includes(message.tool_call_id), 'a result follows no call of its id')
      demand(typeof message.content === 'string', 'a result is no text')
      open = open.filter((id) => id !== message.tool_call_id)
      continue
    }
    demand(open.length === 0, 'a call has no result')
    demand(['system', 'developer', 'user', 'assistant'].includes(message.role), `a role is ${message.role}`)
    demand(message.content !== null || message.tool_calls, 'a message has no content and no call')
    only(
      message,
      message.role === 'assistant' ? 'role content tool_calls reasoning_content' : 'role content',
      'a message',
    )
    demand(!(/^(o\d|gpt-\d)/.test(body.model) && message.reasoning_content), 'OpenAI is given reasoning_content')
    for (const part of Array.isArray(message.content) ? message.content : []) {
      demand(['text', 'image_url', 'file'].includes(part.type), `a part is a ${part.type}`)
      demand(part.type !== 'image_url' || isImageUrl(part.image_url.url), 'an image is of an unknown type')
    }
    open = (message.tool_calls ?? []).map(({ id }) => id)
    demand(new Set(open).size === open.length, 'two calls of an answer have one id')
    demand(message.tool_calls?.length !== 0, 'the list of calls is empty')
    for (const { id, type, function: call } of message.tool_calls ?? []) {
      demand(id.length > 0 && id.length <= 40, 'a call id is empty or over 40 characters')
      demand(type === 'function', 'a call is of a kind that no tool is')
      demand(!call || NAME.test(call.name), `a call is of ${call?.name}`)
      demand(!call || isJsonObject(call.arguments), 'arguments are no JSON object')
    }
  }
  demand(open.length === 0, 'a call has no result')
})

const anthropic = rulebook((body, demand, only) => {
  demand(body.messages.length > 0, 'there is no message')
  demand(body.max_tokens >= 1, 'there is no max_tokens')
  checkTools(body.tools, demand, { longest: 128, schemaOf: (tool) => tool.input_schema ?? {} })
  const checkInput = (block) => {
    demand(['text', 'image', 'document'].includes(block.type), `a block is a ${block.type}`)
    demand(block.type !== 'text' || block.text.trim(), 'a text is blank')
    demand(
      block.type !== 'image' || /^https?:/.test(block.source.url) || IMAGE_TYPES.includes(block.source.media_type),
      'an image is of an unknown type',
    )
  }
  const used = new Set()
  let open = []
  for (const { role, content } of body.messages) {
    demand(role === 'user' || role === 'assistant', `a role is ${role}`)
    demand(content.length > 0, 'a message is empty')
    const results = content.filter(({ type }) => type === 'tool_result')
    demand(
      results.every((result, index) => content[index] === result),
      'a result follows another block',
    )
    demand(
      String(results.map((result) => result.tool_use_id).toSorted()) === String(open.toSorted()),
      'the results are not those of the calls before',
    )
    open = []
    for (const block of content) {
      if (block.type === 'tool_result') {
        block.content.forEach(checkInput)
        demand(!block.is_error || block.content.length > 0, 'an error result is empty')
      } else if (role === 'user') checkInput(block)
      else if (block.type === 'tool_use') {
        only(block, 'type id name input', 'a call')
        demand(NAME.test(block.id) && !used.has(block.id), 'a call id has other characters, or is used twice')
        demand(isRecord(block.input), 'an input is no object')
        used.add(block.id)
        open.push(block.id)
      } else if (block.type === 'thinking') demand(block.signature, 'thinking has no signature')
      else if (block.type === 'text') checkInput(block)
      else
        demand(
          /^(redacted_thinking|server_tool_use|\w+_tool_result)$/.test(block.type),
          `an answer has a ${block.type}`,
        )
    }
  }
  demand(open.length === 0, 'a call has no result')
})

const responses = rulebook((body, demand, only) => {
  demand(body.input.length > 0, 'there is no input')
  demand(EFFORTS.includes(body.reasoning?.effort ?? 'low'), `the effort is ${body.reasoning?.effort}`)
  checkTools(body.tools, demand, { longest: 64, schemaOf: (tool) => tool.parameters })
  const open = new Map()
  for (const [index, item] of body.input.entries()) {
    const parts = [item.content, item.output].filter(Array.isArray).flat()
    for (const { type, image_url: url } of /^(reasoning|agent_message)$/.test(item.type) ? [] : parts) {
      demand(
        (item.role === 'assistant' ? /^output_text$/ : /^input_(text|image|file)$/).test(type),
        `a part is a ${type}`,
      )
      demand(type !== 'input_image' || isImageUrl(url), 'an image is of an unknown type')
    }
    if (item.role) demand(['system', 'developer', 'user', 'assistant'].includes(item.role), `a role is ${item.role}`)
    else if (item.type === 'reasoning') {
      only(item, 'type id summary content encrypted_content', 'reasoning')
      demand(item.encrypted_content && Array.isArray(item.summary), 'reasoning is not whole')
      const next = body.input.slice(index).find(({ type }) => type !== 'reasoning')
      demand(next?.role === 'assistant' || next?.type?.endsWith('_call'), 'reasoning is followed by no answer')
    } else if (/^(function|custom_tool)_call$/.test(item.type)) {
      demand(item.call_id.length > 0 && item.call_id.length <= 64, 'a call id is empty or over 64 characters')
      demand(!open.has(item.call_id), 'two open calls have one id')
      demand(NAME.test(item.name), `a call is of ${item.name}`)
      demand(item.type !== 'function_call' || isJsonObject(item.arguments), 'arguments are no JSON object')
      open.set(item.call_id, item.type)
    } else if (/^(function|custom_tool)_call_output$/.test(item.type)) {
      demand(`${open.get(item.call_id)}_output` === item.type, 'an output follows no call of its id and kind')
      open.delete(item.call_id)
    } else
      demand(
        /^(web_search_call|tool_search_(call|output)|compaction|agent_message|additional_tools)$/.test(item.type),
        `an item is a ${item.type}`,
      )
  }
  demand(open.size === 0, 'a call has no output')
})

const GEMINI_DATA = ['text', 'inlineData', 'fileData', 'functionCall', 'functionResponse']
const GEMINI_MEDIA = /^(image\/(png|jpeg|webp|hei[cf])|application\/pdf|(audio|video|text)\/.+)$/

/** The model is in the URL. The body may have it here, so that the rules for older ones apply. */
const gemini = rulebook((body, demand, only) => {
  only(body, 'model contents systemInstruction tools toolConfig generationConfig safetySettings', 'the body')
  demand(body.contents.length > 0, 'there is no content')
  const isOlder = /gemini-[12]/.test(body.model)
  const level = body.generationConfig?.thinkingConfig?.thinkingLevel
  demand(
    level === undefined || (!isOlder && ['MINIMAL', 'LOW', 'MEDIUM', 'HIGH'].includes(level)),
    `the level is ${level}`,
  )
  const declared = body.tools?.flatMap((tool) => tool.functionDeclarations)
  checkTools(declared, demand, { longest: 128, schemaOf: (tool) => tool.parametersJsonSchema })
  for (const tool of declared ?? []) only(tool, 'name description parametersJsonSchema', 'a tool')
  let open = []
  for (const [index, { role, parts }] of body.contents.entries()) {
    demand(role === 'user' || role === 'model', `a role is ${role}`)
    demand(parts.length > 0, 'a content has no part')
    for (const part of parts) {
      only(part, `${GEMINI_DATA.join(' ')} thought thoughtSignature`, 'a part')
      demand(GEMINI_DATA.filter((key) => key in part).length === 1, 'a part has not exactly one kind of data')
      demand(part.text !== '' || part.thoughtSignature, 'a text is empty')
      demand(!part.inlineData || GEMINI_MEDIA.test(part.inlineData.mimeType), 'a file is of an unknown type')
    }
    const results = parts.flatMap((part) => part.functionResponse ?? [])
    const names = (list) => JSON.stringify(list.map(({ id, name }) => [id, name]))
    demand(names(results) === names(open), 'the results are not those of the calls before, in their order')
    demand(
      results.length === 0 || (role === 'user' && results.length === parts.length),
      'results are mixed with other parts',
    )
    for (const result of results)
      demand(isRecord(result.response) && !(isOlder && result.parts), 'a result is malformed')
    const calls = parts.filter((part) => part.functionCall)
    open = calls.map((part) => part.functionCall)
    if (calls.length === 0) continue
    demand(role === 'model' && body.contents[index - 1]?.role === 'user', "a call does not follow the user's turn")
    demand(isOlder || /^[\w+/=-]+$/.test(calls[0].thoughtSignature ?? ''), 'the first call has no signature')
    for (const { name, args } of open) demand(NAME.test(name) && isRecord(args), `a call of ${name} is malformed`)
  }
  demand(open.length === 0, 'a call has no result')
})

export const FAULTS_OF = { openai, anthropic, responses, gemini }
