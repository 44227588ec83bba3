-- Returns 1 if an entry of this level and fingerprint would be dropped.

return is_wanted(seen.get(ARGV[2]), ARGV[2], request.level) and 0 or 1
