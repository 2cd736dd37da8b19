-- Decides a batch of calls at one instant: reads each counter once, admits and charges the calls in
-- order, and writes each changed counter once. It returns the time and the states that it read, and Go
-- replays the batch on those to derive every answer. So this file repeats only the writing half of
-- pkg/algorithm and of Ledger.Step in pkg/store. plan.go writes the argument.
--
-- Times are Unix milliseconds, and amounts are millionths of a hit. A state is a string of little-endian
-- doubles, or false if the counter has none. Lists come as strings of values, which unpack much faster than arrays.
--
-- Redis makes a script's functions anew in each run, and for a small batch that cost more than deciding it.
-- So those that a batch may not need are inside others, which make them on demand.

local CLOCK, DUE, RECEIPT, FENCE = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local
  now,                   -- false, unless a test dictates the time
  validFrom, validUntil, -- the times for which the hashes' names are right
  sequence,              -- this batch's number, which rises
  counterCount,          -- counters are numbered from 1, through the groups
  packedGroups,          -- see "Reading"
  packedCalls,           -- see "Deciding"
  memberOf,              -- for a check on a distinct count, by its position in the calls: the value's hash; or false
  renamed                -- if there are any: pairs of a key's index and the name that format 1 gave it
  = cmsgpack.unpack(ARGV[1])

-- These agree with pkg/algorithm and layout.go, as do the constants further down.
local ONE, MAX, GRACE = 1e6, 1e24, 5000

local call, pack, read = redis.call, struct.pack, struct.unpack

---------------------------------------------------------------- The time

local latest, fence = unpack(call('MGET', CLOCK, FENCE))
-- Go gave this batch up, and has been told that it did not run.
if fence and tonumber(fence) >= sequence then return false end

latest = tonumber(latest)
local dictated = now
if not dictated then
  -- Some hosts forbid TIME in scripts. A key's expiry, less its time to live, is the time too.
  local NEVER = 2 ^ 52
  if not latest then call('SET', CLOCK, 0, 'PXAT', NEVER) end
  now = (latest and latest + GRACE or NEVER) - call('PTTL', CLOCK)
end
-- Time stands still while a clock that stepped back by less than a minute catches up.
if latest and latest > now and latest < now + 60000 then now = latest end
if dictated then
  call('SET', CLOCK, now, 'PX', GRACE)
elseif now ~= latest then
  -- Redis would format each number as a float, which is several times slower.
  call('SET', CLOCK, string.format('%d', now), 'PXAT', string.format('%d', now + GRACE))
end
-- The hashes were named for a guess of the time. If it was wrong, Go plans again.
if now < validFrom or now >= validUntil then return cmsgpack.pack(sequence, now) end

---------------------------------------------------------------- The algorithms
-- algorithm(kind) makes the functions of the kind with that letter. `rate` is what a bucket refills in a window.
--   measure(state, group, rate) returns what is used.
--   adjust(state, amount, at, group, rate, used) adds a charge made at the time `at`, or takes one back if the
--     amount is negative. `used` is what measure gave. It returns the new state, and its expiry if it may outlive its hash.
--   refund(state, amount, group) takes back the latest charges, of at most what is used. A kind for which
--     adjust does that has none.

local function algorithm(kind)
  if kind == 'f' then
    -- Fixed window: the window's end; used.
    local function measure(state, group)
      local windowEnd, count = read('<dd', state)
      return windowEnd >= group.windowEnd and count or 0
    end

    local function adjust(_, amount, at, group, _, used)
      if at >= group.windowStart then used = used + amount end
      return pack('<dd', group.windowEnd, used < 0 and 0 or used < MAX and used or MAX)
    end

    return measure, adjust
  end

  local ceil = math.ceil
  if kind == 's' then
    -- Sliding counter: the window's end; used in it; used in the one before. measure returns those two as well.
    local function measure(state, group)
      if not state then return 0, 0, 0 end
      local windowEnd, current, previous = read('<ddd', state)
      if windowEnd < group.windowEnd then current, previous = 0, windowEnd == group.windowStart and current or 0 end
      if previous == 0 then return current, current, 0 end
      return ceil(previous * (group.windowEnd - now) / group.window) + current, current, previous
    end

    local function adjust(state, amount, at, group)
      local _, current, previous = measure(state, group)
      if at >= group.windowStart then
        current = current + amount
      elseif at >= group.windowStart - group.window then
        previous = math.min(math.max(previous + amount, 0), MAX)
      end
      return pack('<ddd', group.windowEnd, current < 0 and 0 or current < MAX and current or MAX, previous)
    end

    local function refund(state, amount, group)
      local used, current = measure(state, group)
      if amount <= current then return adjust(state, -amount, now, group) end
      -- The previous window is cut to what weighs exactly the remainder now.
      return pack('<ddd', group.windowEnd, 0, math.floor((used - amount) * group.window / (group.windowEnd - now)))
    end

    return measure, adjust, refund
  end

  if kind == 't' then
    -- Token bucket: when it was written; the tokens missing then; its rate then. measure returns the
    -- first two as well, as they are now.
    local function measure(state, group, rate)
      local SLACK = 1 / 1024
      if not state then return 0, now, 0 end
      local written, missing, storedRate = read('<ddd', state)
      local stamp = written > now and written or now
      missing = missing - (stamp - written) * (rate > storedRate and rate or storedRate) / group.window
      if missing > SLACK then return ceil(missing - SLACK), stamp, missing end
      return 0, stamp, 0
    end

    local function adjust(state, amount, at, group, rate)
      local MAX_WINDOW = 3660 * 86400000
      local _, stamp, missing = measure(state, group, rate)
      if at < now and amount > 0 then amount = math.max(amount - (now - at) * rate / group.window, 0) end
      missing = missing + amount
      missing = missing < 0 and 0 or missing < MAX and missing or MAX
      local refilling = missing * group.window / (rate > 1 and rate or 1)
      return pack('<ddd', stamp, missing, rate), stamp + (refilling < MAX_WINDOW and refilling or MAX_WINDOW)
    end

    return measure, adjust
  end

  local floor, max, min, sub = math.floor, math.max, math.min, string.sub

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

  if kind == 'd' or kind == 'e' then
    -- Distinct values, sliding (d) or in a fixed window (e): 24-byte entries of an expiry and a member, soonest
    -- first. The expiry's fraction counts the member's sightings after the first. It has no adjust, and two
    -- functions of its own.
    local MAX_SIGHTINGS = 1024

    local function measure(state) return (#state + 1 - seek(state, 1, 24, now + 1)) / 24 * ONE end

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

    return measure, nil, nil, findMember, withMembers
  end

  -- Sliding log: the total; then 16-byte entries of an expiry and an amount, soonest first.
  -- The second result is the position of the first live entry.
  local function measure(state)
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
  -- The second result is what it could not take.
  local function takeFromLog(state, total, live, amount, position, step)
    local first, rest = position, ''
    while amount > 0 and position >= live and position < #state do
      local expiry, held = read('<dd', state, position)
      if held > amount then rest = pack('<dd', expiry, held - amount) end
      total, amount, position = total - min(held, amount), amount - held, position + step
    end
    if step < 0 then first, position = position + 16, first + 16 end
    return pack('<d', max(total, 0)) .. sub(state, live, first - 1) .. rest .. sub(state, position), amount
  end

  local function adjust(state, amount, at, group)
    state = state or pack('<d', 0)
    local total, live = measure(state)
    local expiry = at + group.window
    if amount == 0 or expiry <= now then return state end
    if amount < 0 then
      local taken, left = takeFromLog(state, total, live, -amount, seek(state, live, 16, expiry), 16)
      return left > 0 and takeFromLog(taken, read('<d', taken), 9, left, #taken - 15, -16) or taken
    end

    local EXACT_LOG_ENTRIES = 1024
    if #state - live + 1 >= EXACT_LOG_ENTRIES * 16 then
      local step = ceil(group.window / EXACT_LOG_ENTRIES)
      expiry = ceil(expiry / step) * step
    end
    local lastExpiry = live < #state and read('<d', state, #state - 15) or 0
    if at == now then expiry = max(expiry, lastExpiry) end
    local position = expiry > lastExpiry and #state + 1 or seek(state, live, 16, expiry)
    local held, after = 0, position
    if position < #state and read('<d', state, position) == expiry then held, after = read('<d', state, position + 8) end
    return pack('<d', min(total + amount, MAX)) .. sub(state, live, position - 1) .. pack('<dd', expiry, held + amount) .. sub(state, after)
  end

  if kind == 'l' then
    local function refund(state, amount)
      local total, live = measure(state)
      return (takeFromLog(state, total, live, amount, #state - 15, -16))
    end

    return measure, adjust, refund
  end

  -- Strikes: the latest ban's end; bans in a row; then a sliding log of strikes. Adding the last strike starts a ban.
  local function measureStrikes(state) return (measure(sub(state, 17))) end

  local function adjustStrikes(state, amount, _, group)
    local bannedUntil, bans = 0, 0
    if state and now < read('<d', state) + group.banMax then bannedUntil, bans = read('<dd', state) end
    local log = adjust(state and sub(state, 17), amount, now, group)
    if amount > 0 and measure(log) >= group.banAfter * ONE then
      bannedUntil, bans, log = now + min(group.banFor * 2 ^ bans, group.banMax), bans + 1, pack('<d', 0)
    end
    return pack('<dd', bannedUntil, bans) .. log, max(bannedUntil + group.banMax, now + 2 * group.window)
  end

  return measureStrikes, adjustStrikes
end

---------------------------------------------------------------- Reading
-- A group is the counters of one kind and window. A counter is a field of the group's hash, or of the hash
-- of the generation before, or it has a key of its own: strikes always, and a bucket that outlives its hash.

for i = 1, renamed and #renamed or 0, 2 do
  -- The old name is not in KEYS, since some hosts would place it in another slot.
  local key, oldKey = KEYS[renamed[i]], renamed[i + 1]
  local state = redis.pcall('GET', oldKey)
  if type(state) == 'string' then
    call('SET', key, state, 'PX', math.max(call('PTTL', oldKey), GRACE), 'NX')
    call('DEL', oldKey)
  end
end

-- A table is made with { unpack(NONE, 1, n) } to have its size at once. Growing one is far slower.
local NONE = {}

-- These are by counter.
local used = { unpack(NONE, 1, counterCount) } -- what is used, with the batch's charges so far
local foundIn = {}                             -- the index in KEYS of where the state was, unless that is the current hash
local banned = {}                              -- true for strikes during a ban

local groups = { cmsgpack.unpack(packedGroups) }
local statesRead, base = { unpack(NONE, 1, #groups) }, 0
for g = 1, #groups do
  local
    kind, window,
    windowStart, windowEnd, -- false, except for a calendar period
    size,                   -- how many counters; their numbers start after `base`
    hash,                   -- an index in KEYS, or 0 for strikes
    earlierHash,            -- an index in KEYS, or 0
    ownKeys,                -- the index in KEYS of the first counter's own key, or 0
    hashDies,               -- when nothing reads the hash any more
    fields,                 -- each counter's field, then the hash's marker
    rates,                  -- each counter's rate, or false
    banAfter, banFor, banMax
    = cmsgpack.unpack(groups[g])
  hash, fields, rates = KEYS[hash], { cmsgpack.unpack(fields) }, rates and { cmsgpack.unpack(rates) } or NONE
  windowStart = windowStart or now - now % window
  local measure, adjust, refund, findMember, withMembers = algorithm(kind)
  local states = hash and call('HMGET', hash, unpack(fields)) or { unpack(NONE, 1, size) }
  local group = {
    kind = kind, measure = measure, adjust = adjust, window = window, windowStart = windowStart, windowEnd = windowEnd or windowStart + window,
    size = size, base = base, hash = hash, earlierHash = earlierHash, ownKeys = ownKeys, hashDies = hashDies,
    hashExists = states[size + 1], fields = fields, rates = rates, states = states,
  }
  if refund then group.refund = refund end
  if findMember then group.findMember, group.withMembers = findMember, withMembers end
  if kind == 'b' then group.banAfter, group.banFor, group.banMax = banAfter, banFor, banMax end
  groups[g], states[size + 1] = group, nil

  -- The states that are still missing are looked for in the earlier hash, and then under their own keys.
  for place = 1, 2 do
    local keyIndex, wanted, n = place == 1 and earlierHash or ownKeys, NONE, 0
    for i = 1, keyIndex > 0 and size or 0 do
      if not states[i] then
        if n == 0 then wanted = { unpack(NONE, i, size) } end
        n = n + 1
        wanted[n] = place == 1 and fields[i] or KEYS[keyIndex + i - 1]
      end
    end
    if n > 0 then
      local found = place == 1 and call('HMGET', KEYS[keyIndex], unpack(wanted, 1, n)) or call('MGET', unpack(wanted, 1, n))
      n = 0
      for i = 1, size do
        if not states[i] then
          n = n + 1
          states[i] = found[n]
          if found[n] then foundIn[base + i] = keyIndex end
        end
      end
    end
  end

  for i = 1, size do
    local state = states[i]
    used[base + i] = state and measure(state, group, rates[i]) or 0
    if kind == 'b' and state then banned[base + i] = read('<d', state) > now end
  end
  statesRead[g], base = states, base + size
end
-- Packed now, since deciding changes the states.
local reply = cmsgpack.pack(sequence, now, statesRead)

---------------------------------------------------------------- Deciding
-- A call is its number of checks, negative if it is refused already, then four numbers for each check:
--   the counter;
--   the mode: op + role + STRIKES * the counter that holds its strikes, if it has any;
--   the cost;
--   the room: the most that may be used already for the check to fit. An ADJUST has its time here.
-- pkg/store describes the ops and roles.
local CHARGE, FORCE, REFUND, PEEK, ADJUST, STRIKE, CLEAR, OPS = 0, 1, 2, 3, 4, 5, 6, 8
local ADVISORY, ALTERNATIVE, STRIKES = 8, 16, 32
local calls = { cmsgpack.unpack(packedCalls) }

-- A plain charge only adds to used[c], and reaches the state when that is written. Other changes are rarer.
local inState = { unpack(used, 1, counterCount) } -- by counter: the part of used that the state holds
local changed = NONE                              -- by counter: true if more than plain charges changed it
local memberEdits = NONE                          -- by counter: the edits for withMembers

-- The functions for those changes, which makeChanges makes:
--   sightingsOf(c, member) returns a member's sightings, and the position of its entry.
--   adjustMember(c, member, sightings, at) counts sightings at a time, or takes them back. With no number, it removes the member.
--   change(c, how, amount, at) has a counter 'adjust', 'refund' or 'clear' its state.
local sightingsOf, adjustMember, change

local function makeChanges()
  local max, min = math.max, math.min
  changed, memberEdits = {}, {}

  local function locate(c)
    for g = #groups, 1, -1 do
      if groups[g].base < c then return groups[g], c - groups[g].base end
    end
  end

  function sightingsOf(c, member)
    local edit = memberEdits[c] and memberEdits[c][member]
    if edit then return edit.sightings, edit.position end
    local group, i = locate(c)
    return group.findMember(group.states[i], member)
  end

  function adjustMember(c, member, sightings, at)
    local MAX_DISTINCT, MAX_SIGHTINGS = 10000, 1024
    local group = locate(c)
    if at < (group.kind == 'e' and group.windowStart or now - group.window + 1) then return end
    local before, position = sightingsOf(c, member)
    local after = not sightings and 0 or before == MAX_SIGHTINGS and before or max(min(before + sightings, MAX_SIGHTINGS), 0)
    if before == 0 and (after == 0 or used[c] >= MAX_DISTINCT * ONE) then return end
    memberEdits[c] = memberEdits[c] or {}
    memberEdits[c][member], changed[c] = { sightings = after, position = position }, true
    used[c] = used[c] + (min(after, 1) - min(before, 1)) * ONE
  end

  function change(c, how, amount, at)
    local group, i = locate(c)
    local state, rate = group.states[i], group.rates[i]
    if used[c] > inState[c] and not memberEdits[c] then state = group.adjust(state, used[c] - inState[c], now, group, rate, inState[c]) end
    if how == 'clear' then
      state = false
    elseif how == 'refund' and group.refund then
      state = group.refund(state, amount, group)
    else
      state = group.adjust(state, how == 'refund' and -amount or amount, at, group, rate, used[c])
    end
    used[c] = state and group.measure(state, group, rate) or 0
    group.states[i], inState[c], changed[c], memberEdits[c] = state, used[c], true, nil
    if group.kind == 'b' then banned[c] = state and read('<d', state) > now end
  end
end

if memberOf then makeChanges() else memberOf = NONE end

local position, callsEnd = 1, #calls
while position <= callsEnd do
  local size, admitted = calls[position], true
  if size < 0 then size, admitted = -size, false end
  local last, misfits, hasAlternatives, anAlternativeFits = position + 4 * size, NONE, false, false
  for p = position + 1, last, 4 do
    local c, mode = calls[p], calls[p + 1]
    local fits = used[c] <= calls[p + 3] or memberOf[p] and sightingsOf(c, memberOf[p]) > 0
    if mode > 0 then
      local op = mode % OPS
      fits = op == REFUND or op == ADJUST or op == CLEAR or fits and not banned[(mode - mode % STRIKES) / STRIKES]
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
    local c, op, cost, fits = calls[p], calls[p + 1] % OPS, calls[p + 2], misfits == NONE or not misfits[p]
    if op == CHARGE and admitted and fits or op == FORCE then
      if not memberOf[p] then
        local sum = used[c] + cost
        used[c] = sum < MAX and sum or MAX
      elseif fits and cost ~= 0 then
        adjustMember(c, memberOf[p], 1, now)
      end
    elseif op ~= CHARGE and op ~= PEEK then
      if not change then makeChanges() end
      local member, at, strikes = memberOf[p], math.min(calls[p + 3], now), math.floor(calls[p + 1] / STRIKES)
      if op == STRIKE then
        if not fits and not banned[strikes] then change(strikes, 'adjust', ONE, now) end
      elseif op == CLEAR then
        change(c, 'clear')
      elseif cost ~= 0 and member then
        adjustMember(c, member, op == ADJUST and cost / ONE, op == ADJUST and at or now)
      elseif cost ~= 0 and op == ADJUST then
        change(c, 'adjust', cost, at)
      elseif cost ~= 0 and used[c] > 0 then
        change(c, 'refund', math.min(cost, used[c]), now)
      end
    end
  end
  position = last + 1
end

---------------------------------------------------------------- Writing
-- Each changed counter is written once, and removed from where it was before.

local wrote = false
for g = 1, #groups do
  local group = groups[g]
  local adjust, states, fields, rates, offset = group.adjust, group.states, group.fields, group.rates, group.base
  local writes, n, moved = { unpack(NONE, 1, 2 * group.size) }, 0, NONE
  for i = 1, group.size do
    local c = offset + i
    local charged = used[c] - inState[c]
    if charged ~= 0 or changed[c] then
      local state, expires
      if adjust then
        state, expires = adjust(states[i], charged, now, group, rates[i], inState[c])
      else
        state = group.withMembers(states[i], memberEdits[c] or NONE, group)
      end
      local from = foundIn[c]
      if expires and expires > group.hashDies then
        call('SET', KEYS[group.ownKeys + i - 1], state, 'PX', math.ceil(expires - now) + GRACE)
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
    if not group.hashExists then
      local ttl = group.hashDies - now + GRACE
      -- A marker too long for a listpack keeps lookups constant-time in a small hash too.
      call('HSET', group.hash, fields[group.size + 1], string.rep('-', 65))
      call('PEXPIRE', group.hash, ttl)
      call('ZADD', DUE, group.hashDies, group.hash)
      if call('PTTL', DUE) < ttl then call('PEXPIRE', DUE, ttl) end
    end
    call('HSET', group.hash, unpack(writes, 1, n))
  end
  if moved ~= NONE then call('HDEL', KEYS[group.earlierHash], unpack(moved)) end
end

-- If the reply is lost, Go finds it here, and so knows what was charged. It is kept for an hour.
if wrote then call('SET', RECEIPT, reply, 'EX', '3600') end
return reply
