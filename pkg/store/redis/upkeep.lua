-- A shard's periodic chores: says that this replica is alive, unlinks dead hashes, and reads Redis's count of
-- evictions. KEYS[1] only routes the script. The keys after the third are the hashes that the last run found dead.
local DUE, REPLICAS = KEYS[2], KEYS[3]
local replica, now, replicaLife, dyingTTL, wantsInfo = cmsgpack.unpack(ARGV[1])

-- The score is when the replica will count as gone.
redis.call('ZADD', REPLICAS, now + replicaLife, replica)
redis.call('ZREMRANGEBYRANK', REPLICAS, 0, -1025)
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', REPLICAS, '-inf', now)) do redis.call('ZREM', REPLICAS, gone) end
redis.call('PEXPIRE', REPLICAS, 60000)

-- UNLINK frees a large hash in the background, where its expiry would hold Redis up. The time to live has
-- the last word, so that a replica's clock cannot remove a hash that is in use.
for i = 4, #KEYS do
  if redis.call('PTTL', KEYS[i]) < dyingTTL then
    redis.call('UNLINK', KEYS[i])
    redis.call('ZREM', DUE, KEYS[i])
  end
end

local info = wantsInfo and redis.pcall('INFO')
if type(info) ~= 'string' then info = '' end
return cmsgpack.pack(
  redis.call('ZCARD', REPLICAS),
  string.match(info, 'run_id:(%w+)') or '',
  tonumber(string.match(info, 'evicted_keys:(%d+)')) or -1,
  redis.call('ZRANGEBYSCORE', DUE, '-inf', now, 'LIMIT', 0, 128))
