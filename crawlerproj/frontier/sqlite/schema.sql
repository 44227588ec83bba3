-- The definition, shared settings, counters and controls of the crawl, as JSON.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE loads (name TEXT PRIMARY KEY, closed INTEGER NOT NULL) WITHOUT ROWID;

-- Whole keys and not hashes, so that no two URLs can be taken for one.
CREATE TABLE seen (key TEXT PRIMARY KEY, level INTEGER NOT NULL, entry INTEGER) WITHOUT ROWID;

CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    position INTEGER NOT NULL,
    leased INTEGER NOT NULL DEFAULT 0,
    taken INTEGER NOT NULL DEFAULT 0,  -- has been leased at some time
    losses INTEGER NOT NULL DEFAULT 0,
    superseded INTEGER NOT NULL DEFAULT 0,
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    level INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    referrer TEXT,
    extra TEXT NOT NULL,
    key TEXT NOT NULL,
    force INTEGER NOT NULL,
    pinned INTEGER NOT NULL
);
CREATE INDEX waiting ON entries (host, level, position) WHERE leased = 0;

-- Entries that ended as FAILED, as JSON.
CREATE TABLE failures (id INTEGER PRIMARY KEY, tally TEXT NOT NULL, entry TEXT NOT NULL);

-- How many entries are queued or leased behind each barrier, by level.
CREATE TABLE levels (site TEXT, level INTEGER, count INTEGER NOT NULL, PRIMARY KEY (site, level)) WITHOUT ROWID;

CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    site TEXT NOT NULL,
    state INTEGER NOT NULL,  -- hosts.State
    due REAL NOT NULL,
    head INTEGER NOT NULL,  -- while parked, the level that it waits for
    fresh INTEGER NOT NULL,
    delay REAL,
    floor REAL NOT NULL,
    last_request REAL NOT NULL,
    stretch REAL NOT NULL,
    paused_until REAL NOT NULL,
    queued INTEGER NOT NULL,
    in_flight INTEGER NOT NULL,
    unsent INTEGER NOT NULL,
    position INTEGER NOT NULL,
    counted INTEGER NOT NULL,
    notes_version INTEGER NOT NULL,
    awaited TEXT NOT NULL,
    slot TEXT NOT NULL,
    last_gap REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX ready ON hosts (fresh, due) WHERE state = 1;
CREATE INDEX parked ON hosts (site, head) WHERE state = 2;
CREATE INDEX lines ON hosts (slot, due) WHERE state = 3;

CREATE TABLE notes (
    host TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    expires REAL NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (host, name)
);
CREATE INDEX expiry ON notes (expires);
