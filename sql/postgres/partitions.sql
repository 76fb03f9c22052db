-- Changes when one of {parents} gains or loses a partition or child.
SELECT md5(string_agg(inhrelid::text, ',' ORDER BY inhrelid)) FROM pg_inherits WHERE inhparent = ANY ({parents}::oid[])
