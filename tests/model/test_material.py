from hypothesis import given
from hypothesis import strategies as st

from jobs.model.material import MOST_SINGLES, PART_CHARACTERS, Sheet, gather, portions
from jobs.model.overview import show_change
from jobs.model.sources import Sources
from jobs.workspace.change import FileChange

PATHS = [f"{folder}/{name}.py" for folder in "abc" for name in "abcdefgh"]
sizes = st.sampled_from([3, MOST_SINGLES, 15, len(PATHS)]).flatmap(
    lambda count: st.fixed_dictionaries(dict.fromkeys(PATHS[:count], st.integers(1, PART_CHARACTERS)))
)


def sheets_of(sizes):
    return [Sheet(FileChange(path, None, "added", "text"), 0, "x" * size) for path, size in sizes.items()]


@given(sizes)
def test_each_sheet_is_in_one_part_and_no_part_is_too_large(sizes):
    parts = portions(sheets_of(sizes))
    assert sorted(sheet.file.path for part in parts for sheet in part) == sorted(sizes)
    assert all(0 < sum(len(sheet.text) for sheet in part) <= PART_CHARACTERS for part in parts)


@given(sizes)
def test_one_more_file_disturbs_one_part_at_most(sizes):
    sheets = sheets_of(sizes)
    assert len(set(portions(sheets[:-1])) - set(portions(sheets))) <= 1


def test_a_long_file_is_read_to_its_end_and_the_briefing_says_what_it_leaves_out(repo):
    change = repo.change({}, {"big.py": "".join(f"value_{number} = {number}\n" for number in range(4000))})
    material = gather(change, ())
    assert len(material.sheets) > 2
    assert "\n".join(sheet.text for sheet in material.sheets) == change.patch(change.files[0])
    assert "added big.py (not shown in full)" in show_change(change, Sources.of(change)).blocks[0]


def test_a_long_line_that_was_there_before_does_not_keep_its_neighbour_from_being_read(repo):
    logo = f"LOGO = '{'x' * PART_CHARACTERS}'\n"
    [sheet] = gather(repo.change({"a.py": logo}, {"a.py": logo + "size = 2\n"}), ()).sheets
    assert sheet.text.endswith("[line cut]\n    2 + size = 2")
