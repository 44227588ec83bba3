-- A worker gives back its leases and goes. Returns how many others are alive.

take_back(request.worker, 0)
worker_records.set(request.worker, false)
worker_records.set(request.worker .. ':reply', false)
worker_records.set(request.worker .. ':count', false)
call('ZREM', ALIVE, request.worker)
save_shard()
return call('ZCOUNT', ALIVE, now, '+inf')
