"""The teams: their accounts, their names, and the import of a roster.

The database is the only store of teams. A *roster* is the teacher's list of teams or students:

1. `sheet` reads its file, with `workbook` for an .xlsx file. `titles` knows the teams' column.
2. `roster` gathers the rows of each team.
3. `differences` compares that with the stored `students`, and the `registrar` stores it.
4. `token_list` exports the tokens, for the teacher to hand out.
"""
