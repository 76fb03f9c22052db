-- How many tables the user sees in the current database, and how many of those they cannot read in full.
SELECT COUNT(DISTINCT table_name), COUNT(DISTINCT CASE WHEN FIND_IN_SET('select', privileges) = 0 THEN table_name END)
FROM information_schema.columns
WHERE table_schema = DATABASE()
