from jobs.contracts.team import TaskRow
from jobs.report.team import guard_question, task_table


def test_a_tasks_words_stay_text_in_its_row():
    row = TaskRow(id="A|1", title="@maintainer <img>", status="validated", result="fail", notes=("one\n| two", "more"))
    *_, line = task_table([row]).split("\n")
    assert line.count("|") - line.count("\\|") == 7
    assert "fail, though marked validated" in line
    assert "@maintainer" not in line
    assert "<img" not in line


def test_a_table_past_its_limit_keeps_the_rows_that_fail():
    rows = [TaskRow(id=f"US-{number}", result="fail" if number == 99 else "pass") for number in range(100)]
    table = task_table(rows, limit=600)
    assert len(table.encode()) <= 600
    assert "`US-99`" in table
    assert table.endswith("more rows.")


def test_the_guards_question_keeps_its_list_and_names_the_command():
    text = guard_question("It fails:\n- ask @maintainer\n- two\nGo on?")
    assert "\n\n- ask @\u2060maintainer\n- two\n\nGo on?\n\n`/review continue`" in text
