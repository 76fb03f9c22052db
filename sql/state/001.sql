CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  job TEXT NOT NULL,
  status TEXT NOT NULL,
  error TEXT,
  started_at TEXT NOT NULL,
  ended_at TEXT,
  -- The process that has the run, by which a killed one is told from a live one.
  host TEXT NOT NULL,
  pid INTEGER NOT NULL,
  -- When that process took it up, and the time of those that ended it before, which leaves out the wait for a resume.
  taken_at TEXT NOT NULL,
  seconds REAL NOT NULL DEFAULT 0,
  -- The job file. NULL for a copy.
  file TEXT,
  -- Why the service last started or resumed it. NULL where a command did.
  started_by TEXT,
  cancelled INTEGER NOT NULL DEFAULT 0
);

CREATE INDEX runs_by_job ON runs (job, started_at);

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

CREATE TABLE schedules (
  job TEXT PRIMARY KEY,
  -- The pattern and its zone. Under another, nothing counts as missed.
  schedule TEXT NOT NULL,
  -- Every firing up to this moment is dealt with.
  settled_at TEXT NOT NULL
);
