-- A fraud rule: thieves try a card with a tiny payment, and then spend a lot. This reports a large
-- payment that follows a tiny one within a minute.
local neap = require "neap"

local TINY_CENTS, LARGE_CENTS, MINUTE = 100, 50000, 60000

local function check(payment, card, meta)
  if payment.cents <= TINY_CENTS then
    card.probe = payment
    neap.timer(meta.time + MINUTE) -- replaces the timer of an earlier tiny payment
  elseif payment.cents >= LARGE_CENTS and card.probe then
    neap.emit { card = meta.key, probe = card.probe, payment = payment }
    card.probe = nil
    neap.cancel()
  end
end

-- A card with nothing left in its state takes no room.
local function forget(card)
  card.probe = nil
end

neap.from(neap.file "payments.jsonl")
  :timestamp(function(payment) return payment.at end)
  :key_by(function(payment) return payment.card end)
  :process("cards", check, { on_timer = forget })
  :to(neap.file "out/alerts.jsonl")
