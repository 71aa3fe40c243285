"""The reviewer of a hyperteam: its tasks one by one, then the gate, and the books of both."""
