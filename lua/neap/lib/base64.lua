-- neap.base64.
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local scratch = require "neap.lib.scratch"

---@param owner string
---@param url_safe boolean
---@return fun(text: string): string
local function encoder(owner, url_safe)
  return function(text)
    text = arguments.text(text, owner, "text")
    C.armor_base64(scratch.buffer(), text, #text, url_safe)
    return scratch.take()
  end
end

---@param owner string
---@return fun(text: string): string
local function decoder(owner)
  return function(text)
    text = arguments.text(text, owner, "text")
    if not C.unarmor_base64(scratch.buffer(), text, #text, scratch.err) then
      error(("`text` of %s is not base64: %s"):format(owner, scratch.message()), 0)
    end
    return scratch.take()
  end
end

return {
  encode = encoder("neap.base64.encode", false),
  decode = decoder "neap.base64.decode",
  encode_url = encoder("neap.base64.encode_url", true),
  decode_url = decoder "neap.base64.decode_url",
}
