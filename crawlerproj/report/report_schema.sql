-- A scratch database that is gone when the report is written, so nothing needs to survive a crash.
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA temp_store = FILE;
PRAGMA page_size = 16384;
PRAGMA cache_size = -65536;

-- What the crawl saw. URLs are as the records have them.

CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    precedence TEXT NOT NULL,  -- of two records of one URL, the greater stays
    host TEXT,
    role TEXT,
    depth INTEGER NOT NULL,
    referrer TEXT,
    status INTEGER,
    error TEXT,
    error_detail TEXT,
    redirect_to TEXT,
    redirect_fragment TEXT,
    may_be_html INTEGER NOT NULL,
    is_page INTEGER NOT NULL,  -- HTML in scope, whose links were read
    is_unfollowed INTEGER NOT NULL,  -- HTML that was only checked
    indexable INTEGER NOT NULL,  -- a page that neither says noindex nor names another as canonical
    title TEXT,
    description TEXT,
    canonical TEXT,
    bot_wall TEXT,
    facts TEXT,  -- JSON
    fetched_at TEXT,
    content INTEGER  -- in `contents`
);

-- The bulk of each record, apart, so that looking up an outcome touches few pages. Long JSON is compressed.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    anchors BLOB,
    resources BLOB,
    places BLOB,  -- the lines and the texts of its links
    beyond_depth BLOB,
    batch INTEGER,
    numbers BLOB,  -- an array: its links' URLs in `link_urls`
    hyperlinks INTEGER
);

CREATE TABLE link_urls (batch INTEGER NOT NULL, number INTEGER NOT NULL, url TEXT NOT NULL);

CREATE TABLE listed (url TEXT, sitemap TEXT, PRIMARY KEY (url, sitemap)) WITHOUT ROWID;

-- URLs that some link leads to. Kept for those that fail or redirect, and for all where there is a sitemap.
CREATE TABLE reached (url TEXT PRIMARY KEY, by_page INTEGER NOT NULL) WITHOUT ROWID;

-- What follows from it. URLs are as a report shows them.

CREATE TABLE problems (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    verdict TEXT NOT NULL,
    status INTEGER,
    error TEXT,
    cause TEXT NOT NULL,
    detail TEXT,
    redirects TEXT,  -- a JSON list
    moved_to TEXT,
    suspect INTEGER NOT NULL,
    suggestion TEXT,
    recorded_url TEXT NOT NULL,
    known INTEGER NOT NULL DEFAULT 0,  -- the baseline has it
    fold TEXT,
    UNIQUE (verdict, url)
);

CREATE TABLE referrers (
    problem INTEGER,
    page TEXT,
    line INTEGER,  -- 0 where it is not known
    text TEXT,
    file TEXT,
    PRIMARY KEY (problem, page, line, text)
) WITHOUT ROWID;

CREATE TABLE unchecked (url TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE advice (kind TEXT, detail TEXT, url TEXT, PRIMARY KEY (kind, detail, url)) WITHOUT ROWID;

CREATE TABLE mended (url TEXT, verdict TEXT, PRIMARY KEY (url, verdict)) WITHOUT ROWID;

CREATE TABLE hosts (
    host TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    outcome TEXT NOT NULL,
    status INTEGER,
    final_url TEXT NOT NULL,
    title TEXT,
    feeds TEXT NOT NULL,  -- a JSON list
    script_hosts TEXT NOT NULL,  -- a JSON list
    urls INTEGER NOT NULL
) WITHOUT ROWID;

-- For the table of pages. Clicks are counted in a folder, from its home page.
CREATE TABLE page_links (id INTEGER PRIMARY KEY, clicks INTEGER, links_in INTEGER, links_out INTEGER);
