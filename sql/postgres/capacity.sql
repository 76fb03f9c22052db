-- How many sessions this user could open, under the limits of the server, the role and the database.
-- This session is about to end, so it counts as free.
SELECT least(
  current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - count(*),
  (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user AND NOT rolsuper)
    - count(*) FILTER (WHERE usename = session_user),
  (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
    - count(*) FILTER (WHERE datname = current_database())
)
FROM pg_stat_activity
WHERE datname IS NOT NULL AND usename IS NOT NULL AND pid <> pg_backend_pid()
