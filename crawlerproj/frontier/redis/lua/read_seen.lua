-- Returns 1 if an entry of this level and fingerprint would be dropped.

-- Reading a short record puts its mark in the seen set, for the length of this script.
host_named(request.host)
return is_wanted(seen.get(ARGV[2]), ARGV[2], request.level) and 0 or 1
