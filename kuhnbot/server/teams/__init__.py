"""This package keeps the teams: their accounts, the roster, and the files that hold their tokens.

A roster is the teacher's list of teams or students. It takes these steps:

1. `csv_sheet` or `workbook` reads the file as a `Sheet`. `titles` finds its header.
2. `team_column` chooses the column that names the teams.
3. `roster` gathers the rows of each team.
4. `enrolment` finds or makes each team's account.
5. `token_list` writes the tokens for the teacher to hand out.

The `registrar` takes steps 2 to 5 at the start, and later saves each change to an account.
"""
