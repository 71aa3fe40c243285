"""The reviewer of a hyperteam: reviews its tasks, runs the gate, and records both in the team's state files."""
