-- Turn a database of version 1 into one of version 2. The first ones of version 1 lack this table.
CREATE TABLE IF NOT EXISTS contest_notes (
    contest TEXT PRIMARY KEY, disabled_at_end TEXT NOT NULL, matches_when_reopened INTEGER
);

-- Version 1 joined a team's rows into one, and they cannot be told apart again.
ALTER TABLE players RENAME COLUMN details TO members;
UPDATE players SET members = CASE members WHEN '{}' THEN '[]' ELSE '[' || members || ']' END;

CREATE TABLE notes (name TEXT PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE new_contests (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, state TEXT NOT NULL, seats INTEGER,
    cards INTEGER NOT NULL, wait REAL, matches INTEGER, entrants TEXT NOT NULL, opened INTEGER,
    added_seats INTEGER NOT NULL, matches_when_reopened INTEGER, disabled_at_end TEXT NOT NULL,
    withdrawn TEXT NOT NULL, withdrawn_at_end TEXT NOT NULL, members TEXT NOT NULL
);
INSERT INTO new_contests SELECT
    id, title, state, seats, cards,
    -- The default was 60, and the form's wait started and ended nothing by itself.
    CASE WHEN starts_itself AND wait != 60 THEN wait END,
    matches, entrants,
    (SELECT min(ended) FROM matches WHERE matches.contest = contests.id),
    0, matches_when_reopened,
    -- Without a note, a disabled team that missed matches was probably disabled before the end.
    coalesce(disabled_at_end, (
        SELECT json_group_array(players.id)
        FROM json_each(entrants) JOIN players ON players.id = json_each.value
        WHERE is_disabled AND state IN ('finished', 'cancelled') AND (
            SELECT count(*) FROM matches
            WHERE matches.contest = contests.id AND players.id IN (winner, loser)
        ) < (json_array_length(entrants) - 1) * contests.matches
    )),
    '[]', '[]',
    (
        SELECT json_group_object(CAST(players.id AS TEXT), json(members)) FROM players
        WHERE roster_name IS NOT NULL AND state IN ('finished', 'cancelled')
    )
FROM contests LEFT JOIN contest_notes ON contest_notes.contest = contests.id
ORDER BY contests.rowid;
DROP TABLE contest_notes;
DROP TABLE contests;
ALTER TABLE new_contests RENAME TO contests;
