-- Version 1. A player is always named by its id, so a rename changes one row.

CREATE TABLE IF NOT EXISTS players (
    id INTEGER PRIMARY KEY,
    token TEXT,                  -- NULL for the server's bots
    name TEXT NOT NULL,
    is_disabled INTEGER NOT NULL,
    old_tokens TEXT NOT NULL,    -- separated by spaces
    roster_name TEXT,
    details TEXT NOT NULL        -- the roster's other columns, as a JSON object
);

CREATE TABLE IF NOT EXISTS contests (
    id TEXT PRIMARY KEY,         -- what players join
    title TEXT NOT NULL,
    state TEXT NOT NULL,         -- open, running, finished or cancelled
    seats INTEGER,               -- NULL for whoever comes
    cards INTEGER NOT NULL,
    wait REAL NOT NULL,          -- seconds
    matches INTEGER,             -- for each pair in a league; NULL in a knock-out
    starts_itself INTEGER NOT NULL,
    entrants TEXT NOT NULL       -- players, as a JSON list in the order of the draw
);

-- The first databases of version 1 lack this table, and get it when they are opened.
CREATE TABLE IF NOT EXISTS contest_notes (
    contest TEXT PRIMARY KEY REFERENCES contests,
    disabled_at_end TEXT NOT NULL,  -- players, as a JSON list
    matches_when_reopened INTEGER   -- NULL unless the teacher has reopened the league
);

CREATE TABLE IF NOT EXISTS matches (
    id INTEGER PRIMARY KEY,
    game_id TEXT NOT NULL,
    contest TEXT REFERENCES contests,
    cards INTEGER NOT NULL,
    bank INTEGER NOT NULL,       -- each player's at the start
    winner INTEGER NOT NULL REFERENCES players,
    loser INTEGER NOT NULL REFERENCES players,
    winner_bank INTEGER NOT NULL,
    hands INTEGER NOT NULL,      -- those played to their end
    forfeit TEXT,                -- left, stalled, or made an illegal move
    evidence TEXT NOT NULL,      -- what the server saw of the forfeit
    ended INTEGER NOT NULL       -- seconds since 1970
);
CREATE INDEX IF NOT EXISTS matches_by_contest ON matches (contest) WHERE contest IS NOT NULL;
CREATE INDEX IF NOT EXISTS matches_by_winner ON matches (winner);
CREATE INDEX IF NOT EXISTS matches_by_loser ON matches (loser);

CREATE TABLE IF NOT EXISTS hands (
    match INTEGER NOT NULL REFERENCES matches,
    number INTEGER NOT NULL,
    opener INTEGER NOT NULL REFERENCES players,
    opener_bank INTEGER NOT NULL,  -- before the hand
    cards TEXT NOT NULL,         -- in seat order, such as KJ
    moves TEXT NOT NULL,         -- such as BET.CALL; a forfeit can cut them short
    first_image BLOB,            -- 32 x 32 grey pixels; NULL for a bot that was given its rank
    second_image BLOB,
    PRIMARY KEY (match, number)
);
