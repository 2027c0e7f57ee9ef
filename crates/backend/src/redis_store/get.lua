#!lua flags=no-writes
-- Reads the field ARGV[i] of each hash KEYS[i], at one instant. MULTI would do that too, but Redis refuses it when it
-- is out of memory.
local values = {}
for i = 1, #KEYS do
  values[i] = redis.call('HGET', KEYS[i], ARGV[i])
end
return values
