-- Decides a batch of calls at one instant: reads each counter once, admits and charges the calls in
-- order, and writes each changed counter once. It returns the time and the states that it read, and Go
-- replays the batch on those to derive every answer. So this file repeats only the writing half of
-- pkg/algorithm and of Ledger.Step in pkg/store. plan.go writes the argument.
--
-- Times are Unix milliseconds, and amounts are millionths of a hit. A state is a string of little-endian
-- doubles, or false if the counter has none.

local CLOCK, DUE, RECEIPT, FENCE = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local
  now,                   -- false, unless a test dictates the time
  validFrom, validUntil, -- the times for which the hashes' names are right
  sequence,              -- this batch's number, which rises
  counterCount,          -- counters are numbered from 1, through the groups
  groups,                -- see "Reading"
  packedCalls,           -- see "Deciding"
  memberOf,              -- for a check on a distinct count, by its position in the calls: the value's hash
  renamed                -- pairs of a key's index and the name that format 1 gave it
  = cmsgpack.unpack(ARGV[1])

-- These agree with pkg/algorithm and layout.go.
local ONE, MAX, MAX_WINDOW, NEVER = 1e6, 1e24, 3660 * 86400000, 2 ^ 52
local BUCKET_SLACK, EXACT_LOG_ENTRIES, MAX_DISTINCT, MAX_SIGHTINGS = 1 / 1024, 1024, 10000, 1024
local GRACE, RECEIPT_LIFE = 5000, 3600000

local call, pack, read, sub = redis.call, struct.pack, struct.unpack, string.sub
local ceil, floor, max, min = math.ceil, math.floor, math.max, math.min

---------------------------------------------------------------- The time

local latest, fence = unpack(call('MGET', CLOCK, FENCE))
-- Go gave this batch up, and has been told that it did not run.
if fence and tonumber(fence) >= sequence then return false end

latest = tonumber(latest)
local dictated = now
if not dictated then
  -- Some hosts forbid TIME in scripts. A key's expiry, less its time to live, is the time too.
  if not latest then call('SET', CLOCK, 0, 'PXAT', NEVER) end
  now = (latest and latest + GRACE or NEVER) - call('PTTL', CLOCK)
end
-- Time stands still while a clock that stepped back by less than a minute catches up.
if latest and latest > now and latest < now + 60000 then now = latest end
-- As the first write, this also fails the script cleanly on a full or read-only server.
call('SET', CLOCK, now, dictated and 'PX' or 'PXAT', dictated and GRACE or now + GRACE)
-- The hashes were named for a guess of the time. If it was wrong, Go plans again.
if now < validFrom or now >= validUntil then return cmsgpack.pack(sequence, now) end

---------------------------------------------------------------- The algorithms
-- Each kind, by its letter, has two functions. `rate` is what a bucket refills in a window.
--   measure(state, group, rate) returns what is used.
--   adjust(state, amount, at, group, rate) adds a charge made at the time `at`, or takes one back if the
--     amount is negative. It returns the new state, and its expiry if it may outlive its hash.
local measure, adjust = {}, {}

local function bounded(amount) return amount < 0 and 0 or amount < MAX and amount or MAX end

-- seek returns the position of the first entry that expires no sooner than a time. Entries are `size`
-- bytes each, from the position `from` on, and start with their expiry.
local function seek(state, from, size, expiry)
  local low, high = 0, (#state - from + 1) / size
  while low < high do
    local middle = floor((low + high) / 2)
    if read('<d', state, from + middle * size) < expiry then low = middle + 1 else high = middle end
  end
  return from + low * size
end

-- Fixed window: the window's end; used.
function measure.f(state, group)
  local windowEnd, count = read('<dd', state)
  return windowEnd >= group.windowEnd and count or 0
end

function adjust.f(state, amount, at, group)
  local count = state and measure.f(state, group) or 0
  return pack('<dd', group.windowEnd, at < group.windowStart and count or bounded(count + amount))
end

-- Sliding counter: the window's end; used in it; used in the one before.
local function windows(state, group)
  if not state then return 0, 0 end
  local windowEnd, current, previous = read('<ddd', state)
  if windowEnd >= group.windowEnd then return current, previous end
  return 0, windowEnd == group.windowStart and current or 0
end

function measure.s(state, group)
  local current, previous = windows(state, group)
  return ceil(previous * (group.windowEnd - now) / group.window) + current
end

function adjust.s(state, amount, at, group)
  local current, previous = windows(state, group)
  if at >= group.windowStart then
    current = bounded(current + amount)
  elseif at >= group.windowStart - group.window then
    previous = bounded(previous + amount)
  end
  return pack('<ddd', group.windowEnd, current, previous)
end

-- Token bucket: when it was written; the tokens missing then; its rate then.
local function missingTokens(state, group, rate)
  if not state then return 0, now end
  local written, missing, storedRate = read('<ddd', state)
  local stamp = written > now and written or now
  missing = missing - (stamp - written) * (rate > storedRate and rate or storedRate) / group.window
  return missing > BUCKET_SLACK and missing or 0, stamp
end

function measure.t(state, group, rate)
  local missing = missingTokens(state, group, rate)
  return missing > 0 and ceil(missing - BUCKET_SLACK) or 0
end

function adjust.t(state, amount, at, group, rate)
  local missing, stamp = missingTokens(state, group, rate)
  if at < now and amount > 0 then amount = max(amount - (now - at) * rate / group.window, 0) end
  missing = bounded(missing + amount)
  local refilling = missing * group.window / (rate > 1 and rate or 1)
  return pack('<ddd', stamp, missing, rate), stamp + (refilling < MAX_WINDOW and refilling or MAX_WINDOW)
end

-- Sliding log: the total; then 16-byte entries of an expiry and an amount, soonest first.
-- The second result is the position of the first live entry.
function measure.l(state)
  local total, position = read('<d', state)
  while position < #state do
    local expiry, amount = read('<dd', state, position)
    if expiry > now then return max(total, 0), position end
    total, position = total - amount, position + 16
  end
  return 0, position
end

-- takeFromLog takes an amount from the entry at a position, and what that lacks from its neighbours:
-- later ones if step is 16, and earlier ones if it is -16. Live entries start at the position `live`.
local function takeFromLog(state, total, live, amount, position, step)
  local first, rest = position, ''
  while amount > 0 and position >= live and position < #state do
    local expiry, held = read('<dd', state, position)
    if held > amount then rest = pack('<dd', expiry, held - amount) end
    total, amount, position = total - min(held, amount), amount - held, position + step
  end
  if step < 0 then first, position = position + 16, first + 16 end
  return pack('<d', max(total, 0)) .. sub(state, live, first - 1) .. rest .. sub(state, position)
end

function adjust.l(state, amount, at, group)
  state = state or pack('<d', 0)
  local total, live = measure.l(state)
  local expiry = at + group.window
  if amount == 0 or expiry <= now then return state end
  if amount < 0 then return takeFromLog(state, total, live, -amount, seek(state, live, 16, expiry), 16) end

  if #state - live + 1 >= EXACT_LOG_ENTRIES * 16 then
    local step = ceil(group.window / EXACT_LOG_ENTRIES)
    expiry = ceil(expiry / step) * step
  end
  local lastExpiry = live < #state and read('<d', state, #state - 15) or 0
  if at == now then expiry = max(expiry, lastExpiry) end
  local position = expiry > lastExpiry and #state + 1 or seek(state, live, 16, expiry)
  local held, after = 0, position
  if position < #state and read('<d', state, position) == expiry then held, after = read('<d', state, position + 8) end
  return pack('<d', bounded(total + amount)) .. sub(state, live, position - 1) .. pack('<dd', expiry, held + amount) .. sub(state, after)
end

-- Distinct values, sliding (d) or in a fixed window (e): 24-byte entries of an expiry and a member, soonest
-- first. The expiry's fraction counts the member's sightings after the first.
function measure.d(state) return (#state + 1 - seek(state, 1, 24, now + 1)) / 24 * ONE end

measure.e = measure.d

-- findMember returns a live member's sightings and the position of its entry, or else 0.
local function findMember(state, member)
  local found = state and string.find(state, member, 9, true)
  while found and found % 24 ~= 9 do found = string.find(state, member, found + 1, true) end
  local expiry = found and read('<d', state, found - 8) or 0
  if expiry < now + 1 then return 0 end
  return 1 + expiry % 1 * MAX_SIGHTINGS, found - 8
end

-- withMembers stands in for adjust. The state can be long, so a batch's edits are made all at once:
-- each is a member, its sightings now, and the position of its old entry, if any.
local function withMembers(state, edits, group)
  state = state or ''
  local expiry = group.kind == 'e' and group.windowEnd or now + group.window
  local cuts, pieces, from = {}, {}, seek(state, 1, 24, now + 1)
  for _, edit in pairs(edits) do cuts[#cuts + 1] = edit.position end
  table.sort(cuts)
  for i, cut in ipairs(cuts) do pieces[i], from = sub(state, from, cut - 1), cut + 24 end
  pieces[#pieces + 1] = sub(state, from)
  for member, edit in pairs(edits) do
    if edit.sightings > 0 then pieces[#pieces + 1] = pack('<d', expiry + (edit.sightings - 1) / MAX_SIGHTINGS) .. member end
  end
  return table.concat(pieces)
end

-- Strikes: the latest ban's end; bans in a row; then a sliding log of strikes. Adding the last strike starts a ban.
function measure.b(state) return (measure.l(sub(state, 17))) end

function adjust.b(state, amount, _, group)
  local bannedUntil, bans = 0, 0
  if state and now < read('<d', state) + group.banMax then bannedUntil, bans = read('<dd', state) end
  local log = adjust.l(state and sub(state, 17), amount, now, group)
  if amount > 0 and measure.l(log) >= group.banAfter * ONE then
    bannedUntil, bans, log = now + min(group.banFor * 2 ^ bans, group.banMax), bans + 1, pack('<d', 0)
  end
  return pack('<dd', bannedUntil, bans) .. log, max(bannedUntil + group.banMax, now + 2 * group.window)
end

-- refund takes back the latest charges. The amount is at most what is used.
local function refund(state, amount, group, rate)
  if group.kind == 'l' then
    local total, live = measure.l(state)
    return takeFromLog(state, total, live, amount, #state - 15, -16)
  elseif group.kind == 's' and amount > windows(state, group) then
    -- The previous window is cut to what weighs exactly the remainder now.
    return pack('<ddd', group.windowEnd, 0, floor((measure.s(state, group) - amount) * group.window / (group.windowEnd - now)))
  end
  return adjust[group.kind](state, -amount, now, group, rate)
end

---------------------------------------------------------------- Reading
-- A group is the counters of one kind and window. A counter is a field of the group's hash, or of the hash
-- of the generation before, or it has a key of its own: strikes always, and a bucket that outlives its hash.

for i = 1, #renamed, 2 do
  -- The old name is not in KEYS, since some hosts would place it in another slot.
  local key, oldKey = KEYS[renamed[i]], renamed[i + 1]
  local state = redis.pcall('GET', oldKey)
  if type(state) == 'string' then
    call('SET', key, state, 'PX', max(call('PTTL', oldKey), GRACE), 'NX')
    call('DEL', oldKey)
  end
end

-- A table that is made from a call's results has its size at once. Growing one is far slower.
local NONE = {}
local function sized(n) return { unpack(NONE, 1, n) } end

-- These are by counter.
local used = sized(counterCount) -- what is used, with the batch's charges so far
local foundIn = {}               -- the index in KEYS of where the state was, unless that is the current hash
local banned = {}                -- true for strikes during a ban

-- readMissing looks for the states that are still missing: as fields of a hash, or else under their own keys.
local function readMissing(group, keyIndex, inHash)
  local states, wanted, n = group.states, sized(group.size), 0
  for i = 1, group.size do
    if not states[i] then
      n = n + 1
      wanted[n] = inHash and group.fields[i] or KEYS[keyIndex + i - 1]
    end
  end
  if n == 0 then return end
  local found = inHash and call('HMGET', KEYS[keyIndex], unpack(wanted, 1, n)) or call('MGET', unpack(wanted, 1, n))
  n = 0
  for i = 1, group.size do
    if not states[i] then
      n = n + 1
      states[i] = found[n]
      if found[n] then foundIn[group.base + i] = keyIndex end
    end
  end
end

local statesRead, base = {}, 0
for g = 1, #groups do
  local given = groups[g]
  local window = given[2]
  local windowStart = given[3] or now - now % window
  local group = {
    kind = given[1],
    window = window,
    windowStart = windowStart,                    -- given only for a calendar period
    windowEnd = given[4] or windowStart + window,
    size = given[5],                              -- how many counters; their numbers start after `base`
    base = base,
    hash = KEYS[given[6]],                        -- nil for strikes
    earlierHash = given[7],                       -- an index in KEYS, or 0
    ownKeys = given[8],                           -- the index in KEYS of the first counter's own key, or 0
    hashDies = given[9],                          -- when nothing reads the hash any more
    fields = { cmsgpack.unpack(given[10]) },      -- each counter's field, then the hash's marker
    rates = given[11] and { cmsgpack.unpack(given[11]) } or NONE,
    banAfter = given[12], banFor = given[13], banMax = given[14],
    states = false, hashExists = false,
  }
  local size, rates = group.size, group.rates
  local states = group.hash and call('HMGET', group.hash, unpack(group.fields)) or sized(size)
  groups[g], group.states, group.hashExists, states[size + 1] = group, states, states[size + 1], nil
  if group.earlierHash > 0 then readMissing(group, group.earlierHash, true) end
  if group.ownKeys > 0 then readMissing(group, group.ownKeys, false) end

  local measureKind, isStrikes = measure[group.kind], group.kind == 'b'
  for i = 1, size do
    local state = states[i]
    used[base + i] = state and measureKind(state, group, rates[i]) or 0
    if isStrikes and state then banned[base + i] = read('<d', state) > now end
  end
  statesRead[g], base = states, base + size
end
-- Packed now, since deciding changes the states.
local reply = cmsgpack.pack(sequence, now, statesRead)

---------------------------------------------------------------- Changing a counter
-- A plain charge only adds to used[c], and reaches the state when that is written. Other changes are rarer.

local inState = { unpack(used, 1, counterCount) } -- by counter: the part of used that the state holds
local changed = {}                                -- by counter: true if more than plain charges changed it
local memberEdits = {}                            -- by counter: the edits for withMembers

local function locate(c)
  for g = #groups, 1, -1 do
    if groups[g].base < c then return groups[g], c - groups[g].base end
  end
end

-- change replaces a counter's state by edit(state, group, rate).
local function change(c, edit)
  local group, i = locate(c)
  local state, rate = group.states[i], group.rates[i]
  if used[c] > inState[c] and not memberEdits[c] then state = adjust[group.kind](state, used[c] - inState[c], now, group, rate) end
  state = edit(state, group, rate)
  used[c] = state and measure[group.kind](state, group, rate) or 0
  group.states[i], inState[c], changed[c], memberEdits[c] = state, used[c], true, nil
  if group.kind == 'b' then banned[c] = state and read('<d', state) > now end
end

local function sightingsOf(c, member)
  local edit = memberEdits[c] and memberEdits[c][member]
  if edit then return edit.sightings, edit.position end
  local group, i = locate(c)
  return findMember(group.states[i], member)
end

-- adjustMember counts sightings of a member at a time, or takes them back. With no number, it removes the member.
local function adjustMember(c, member, sightings, at)
  local group = locate(c)
  if at < (group.kind == 'e' and group.windowStart or now - group.window + 1) then return end
  local before, position = sightingsOf(c, member)
  local after = not sightings and 0 or before == MAX_SIGHTINGS and before or max(min(before + sightings, MAX_SIGHTINGS), 0)
  if before == 0 and (after == 0 or used[c] >= MAX_DISTINCT * ONE) then return end
  memberEdits[c] = memberEdits[c] or {}
  memberEdits[c][member], changed[c] = { sightings = after, position = position }, true
  used[c] = used[c] + (min(after, 1) - min(before, 1)) * ONE
end

---------------------------------------------------------------- Deciding
-- A call is its number of checks, negative if it is refused already, then four numbers for each check:
--   the counter;
--   the mode: op + role + STRIKES * the counter that holds its strikes, if it has any;
--   the cost;
--   the room: the most that may be used already for the check to fit. An ADJUST has its time here.
-- pkg/store describes the ops and roles.
local CHARGE, FORCE, REFUND, PEEK, ADJUST, STRIKE, CLEAR, OPS = 0, 1, 2, 3, 4, 5, 6, 8
local ADVISORY, ALTERNATIVE, STRIKES = 8, 16, 32
local ALWAYS_FITS = { [REFUND] = true, [ADJUST] = true, [CLEAR] = true }
local calls = { cmsgpack.unpack(packedCalls) }

-- apply does the op of the check at position p.
local function apply(p, fits, admitted)
  local c, mode, cost, at, member = calls[p], calls[p + 1], calls[p + 2], calls[p + 3], memberOf[p]
  local op = mode % OPS
  if op == STRIKE then
    local strikes = floor(mode / STRIKES)
    if not fits and not banned[strikes] then change(strikes, function(state, group) return adjust.b(state, ONE, now, group) end) end
  elseif op == CLEAR then
    change(c, function() return false end)
  elseif op == PEEK or cost == 0 or op == CHARGE and not (fits and admitted) then
    return
  elseif op == ADJUST and member then
    adjustMember(c, member, cost / ONE, min(at, now))
  elseif op == ADJUST then
    change(c, function(state, group, rate) return adjust[group.kind](state, cost, min(at, now), group, rate) end)
  elseif member then
    if fits then adjustMember(c, member, op ~= REFUND and 1, now) end
  elseif op ~= REFUND then
    used[c] = bounded(used[c] + cost)
  elseif used[c] > 0 then
    change(c, function(state, group, rate) return refund(state, min(cost, used[c]), group, rate) end)
  end
end

local position, callsEnd = 1, #calls
while position <= callsEnd do
  local size, admitted = calls[position], true
  if size < 0 then size, admitted = -size, false end
  local last, misfits, hasAlternatives, anAlternativeFits = position + 4 * size, NONE, false, false
  for p = position + 1, last, 4 do
    local c, mode = calls[p], calls[p + 1]
    local fits = used[c] <= calls[p + 3] or memberOf[p] and sightingsOf(c, memberOf[p]) > 0
    if mode > 0 then
      fits = ALWAYS_FITS[mode % OPS] or fits and not banned[(mode - mode % STRIKES) / STRIKES]
      mode = mode % STRIKES
      if mode >= ALTERNATIVE then hasAlternatives, anAlternativeFits = true, anAlternativeFits or fits end
    end
    if not fits then
      if misfits == NONE then misfits = {} end
      misfits[p], admitted = true, admitted and mode >= ADVISORY
    end
  end
  admitted = admitted and (anAlternativeFits or not hasAlternatives)
  for p = position + 1, last, 4 do
    -- Most checks are required charges in an admitted call, and are spared the cost of calling apply.
    if admitted and calls[p + 1] % STRIKES == CHARGE and not memberOf[p] then
      local c = calls[p]
      local sum = used[c] + calls[p + 2]
      used[c] = sum < MAX and sum or MAX
    else
      apply(p, not misfits[p], admitted)
    end
  end
  position = last + 1
end

---------------------------------------------------------------- Writing
-- Each changed counter is written once, and removed from where it was before.

local function createHash(group)
  local ttl = group.hashDies - now + GRACE
  -- A marker too long for a listpack keeps lookups constant-time in a small hash too.
  call('HSET', group.hash, group.fields[group.size + 1], string.rep('-', 65))
  call('PEXPIRE', group.hash, ttl)
  call('ZADD', DUE, group.hashDies, group.hash)
  if call('PTTL', DUE) < ttl then call('PEXPIRE', DUE, ttl) end
end

local wrote = false
for g = 1, #groups do
  local group = groups[g]
  local adjustKind, states, fields, rates, offset = adjust[group.kind], group.states, group.fields, group.rates, group.base
  local writes, n, moved = sized(2 * #fields), 0, NONE
  for i = 1, group.size do
    local c = offset + i
    local charged = used[c] - inState[c]
    if charged ~= 0 or changed[c] then
      local state, expires
      if adjustKind then
        state, expires = adjustKind(states[i], charged, now, group, rates[i])
      else
        state = withMembers(states[i], memberEdits[c] or NONE, group)
      end
      local from = foundIn[c]
      if expires and expires > group.hashDies then
        call('SET', KEYS[group.ownKeys + i - 1], state, 'PX', ceil(expires - now) + GRACE)
        if group.hashExists and not from then call('HDEL', group.hash, fields[i]) end
      else
        writes[n + 1], writes[n + 2], n = fields[i], state, n + 2
        if from == group.ownKeys then call('DEL', KEYS[from + i - 1]) end
      end
      if from == group.earlierHash then
        if moved == NONE then moved = {} end
        moved[#moved + 1] = fields[i]
      end
      wrote = true
    end
  end
  if n > 0 then
    if not group.hashExists then createHash(group) end
    call('HSET', group.hash, unpack(writes, 1, n))
  end
  if moved ~= NONE then call('HDEL', KEYS[group.earlierHash], unpack(moved)) end
end

-- If the reply is lost, Go finds it here, and so knows what was charged.
if wrote then call('SET', RECEIPT, reply, 'PX', RECEIPT_LIFE) end
return reply
