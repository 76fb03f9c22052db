-- How long old epochs stay readable: in seconds, in epochs, and how often the server looks for some to retire.
SELECT MIN(CASE WHEN parameter_name = 'HistoryRetentionTime' THEN current_value::INT END),
       MIN(CASE WHEN parameter_name = 'HistoryRetentionEpochs' THEN current_value::INT END),
       MIN(CASE WHEN parameter_name = 'AdvanceAHMInterval' THEN current_value::INT END)
FROM v_monitor.configuration_parameters
WHERE parameter_name IN ('HistoryRetentionTime', 'HistoryRetentionEpochs', 'AdvanceAHMInterval')
