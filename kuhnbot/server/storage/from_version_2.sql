-- Give a database of version 2 the tables of version 3. from_version_2.py then fills them.
CREATE TABLE students (id INTEGER PRIMARY KEY, cells TEXT NOT NULL);
ALTER TABLE players RENAME COLUMN members TO notes;
ALTER TABLE players ADD COLUMN left_empty_at REAL;
ALTER TABLE contests RENAME COLUMN members TO groups;
ALTER TABLE contests ADD COLUMN withdrawn_while_disabled TEXT NOT NULL DEFAULT '[]';
