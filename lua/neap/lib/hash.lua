-- neap.hash: digests, checksums and HMAC.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local memo = require "neap.lib.memo"
local scratch = require "neap.lib.scratch"

local DIGESTS = { md5 = true, sha1 = true, sha256 = true, sha384 = true, sha512 = true }
local CHECKSUMS = { xxh3 = C.hash_xxh3, xxh64 = C.hash_xxh64, crc32 = C.hash_crc32 }

local hash = {}

-- The bytes of the latest hash.
local sum = ffi.gc(ffi.new "buffer", C.buffer_free) ---@type any

---@param owner string
---@return string
local function failure(owner)
  return owner .. ": " .. scratch.message()
end

local hasher_of = memo(function(algorithm, owner)
  local hasher = C.hasher_new(algorithm, scratch.err)
  if hasher == nil then error(failure(owner), 0) end
  return ffi.gc(hasher, C.hasher_free)
end)

---@param encoding any
---@param owner string
---@return string|integer
local function encoded(encoding, owner)
  if encoding == nil or encoding == "hex" then
    C.armor_hex(scratch.buffer(), sum.data, sum.length)
  elseif encoding == "base64" or encoding == "base64url" then
    C.armor_base64(scratch.buffer(), sum.data, sum.length, encoding == "base64url")
  elseif encoding == "raw" then
    return ffi.string(sum.data, sum.length)
  elseif encoding == "number" then
    local number = 0
    for i = 0, 3 do number = number * 256 + sum.data[i] % 256 end
    return number
  else
    arguments.refuse(encoding, owner, "encoding", '"hex", "base64", "base64url", "raw" or "number"')
  end
  return scratch.take()
end

for algorithm in pairs(DIGESTS) do
  local owner = "neap.hash." .. algorithm
  hash[algorithm] = function(text, encoding)
    text = arguments.text(text, owner, "text")
    sum.length = 0
    local hasher = hasher_of(algorithm, owner)
    if not C.hasher_digest(hasher, sum, text, #text, scratch.err) then error(failure(owner), 0) end
    return encoded(encoding, owner)
  end
end

for algorithm, checksum in pairs(CHECKSUMS) do
  local owner = "neap.hash." .. algorithm
  hash[algorithm] = function(text, encoding)
    text = arguments.text(text, owner, "text")
    sum.length = 0
    checksum(sum, text, #text)
    return encoded(encoding, owner)
  end
end

---@param algorithm string
---@param key string
---@param text string
---@param encoding string?
---@return string|integer
function hash.hmac(algorithm, key, text, encoding)
  local owner = "neap.hash.hmac"
  if not DIGESTS[algorithm] then
    -- What was given is left out: with the arguments in another order, it is the key.
    error('`algorithm` of neap.hash.hmac comes first, and must be "sha256", "sha384", "sha512", "sha1" or "md5"', 0)
  end
  key, text = arguments.text(key, owner, "key"), arguments.text(text, owner, "text")
  sum.length = 0
  local hasher = hasher_of(algorithm, owner)
  if not C.hasher_hmac(hasher, sum, key, #key, text, #text, scratch.err) then error(failure(owner), 0) end
  return encoded(encoding, owner)
end

---@param a string
---@param b string
---@return boolean
function hash.equal(a, b)
  a, b = arguments.text(a, "neap.hash.equal", "a"), arguments.text(b, "neap.hash.equal", "b")
  return C.hash_equal(a, #a, b, #b)
end

return hash
