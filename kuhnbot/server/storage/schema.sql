-- Version 3. A player is always named by its id, so a rename changes one row.

CREATE TABLE players (
    id INTEGER PRIMARY KEY,
    token TEXT,                  -- NULL for the server's bots
    name TEXT NOT NULL,
    is_disabled INTEGER NOT NULL,
    old_tokens TEXT NOT NULL,    -- separated by spaces
    roster_name TEXT,
    notes TEXT NOT NULL,         -- what a tokens file said about it, as a JSON object
    left_empty_at REAL           -- seconds since 1970; NULL unless the roster has dropped it
);

-- The cells are a JSON object. Its null marks the place of the team's name.
CREATE TABLE students (id INTEGER PRIMARY KEY, cells TEXT NOT NULL);

CREATE TABLE contests (
    id TEXT PRIMARY KEY,         -- what players join
    title TEXT NOT NULL,
    state TEXT NOT NULL,         -- open, running, finished or cancelled
    seats INTEGER,               -- NULL for whoever comes
    cards INTEGER NOT NULL,
    wait REAL,                   -- seconds; NULL unless the teacher chose it
    matches INTEGER,             -- for each pair in a league; NULL in a knock-out
    entrants TEXT NOT NULL,      -- players, as a JSON list in the order of the draw
    opened INTEGER,              -- seconds since 1970; NULL if that is not known
    added_seats INTEGER NOT NULL,
    matches_when_reopened INTEGER,   -- NULL unless the teacher has reopened the league
    disabled_at_end TEXT NOT NULL,   -- this and the next two are JSON lists of players
    withdrawn TEXT NOT NULL,
    withdrawn_at_end TEXT NOT NULL,
    groups TEXT NOT NULL,        -- the students of each team, as JSON; null while it uses today's
    withdrawn_while_disabled TEXT NOT NULL
);

-- Today's groups, and what has been imported and exported. Team 0 holds those who have no team.
CREATE TABLE notes (name TEXT PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE matches (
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
CREATE INDEX matches_by_contest ON matches (contest) WHERE contest IS NOT NULL;
CREATE INDEX matches_by_winner ON matches (winner);
CREATE INDEX matches_by_loser ON matches (loser);

CREATE TABLE hands (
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
