CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  job TEXT NOT NULL,
  status TEXT NOT NULL,
  error TEXT,
  started_at TEXT NOT NULL,
  ended_at TEXT,
  -- The process that has the run, by which a killed one is told from a live one.
  host TEXT NOT NULL,
  pid INTEGER NOT NULL
);

CREATE TABLE run_tables (
  run TEXT NOT NULL REFERENCES runs,
  position INTEGER NOT NULL,
  -- The options, with no password in the addresses.
  task TEXT NOT NULL,
  -- Equal for runs that load the same place.
  route TEXT NOT NULL,
  phase TEXT NOT NULL,
  plan TEXT,
  report TEXT NOT NULL,
  PRIMARY KEY (run, position)
);

CREATE INDEX run_tables_by_route ON run_tables (route);

CREATE TABLE attempts (
  run TEXT NOT NULL REFERENCES runs,
  position INTEGER NOT NULL,
  chunk INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  rows INTEGER NOT NULL,
  seconds REAL NOT NULL,
  ended_at TEXT NOT NULL,
  error TEXT,
  -- NULL where the run's own process made the attempt.
  worker TEXT
);

CREATE INDEX attempts_by_run ON attempts (run);
