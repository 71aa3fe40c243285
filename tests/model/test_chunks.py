from hypothesis import given
from hypothesis import strategies as st

from config.policy import Policy
from jobs.model.prompt_input import BATCH_CHARACTERS, MAX_UNBATCHED, DiffChunk, batch_chunks, show_change, split_change
from jobs.model.sources import Sources
from jobs.workspace.change import FileChange

PATHS = [f"{folder}/{name}.py" for folder in "abc" for name in "abcdefgh"]
sizes = st.sampled_from([3, MAX_UNBATCHED, 15, len(PATHS)]).flatmap(
    lambda count: st.fixed_dictionaries(dict.fromkeys(PATHS[:count], st.integers(1, BATCH_CHARACTERS)))
)


def chunks_of(sizes):
    return [DiffChunk(FileChange(path, None, "added", "text"), 0, "x" * size) for path, size in sizes.items()]


@given(sizes)
def test_each_chunk_is_in_one_batch_and_no_batch_is_too_large(sizes):
    batches = batch_chunks(chunks_of(sizes))
    assert sorted(chunk.file.path for batch in batches for chunk in batch) == sorted(sizes)
    assert all(0 < sum(len(chunk.text) for chunk in batch) <= BATCH_CHARACTERS for batch in batches)


@given(sizes)
def test_one_more_file_changes_one_batch_at_most(sizes):
    chunks = chunks_of(sizes)
    assert len(set(batch_chunks(chunks[:-1])) - set(batch_chunks(chunks))) <= 1


def test_a_long_file_is_read_to_its_end_and_the_overview_says_what_it_leaves_out(repo):
    change = repo.change({}, {"big.py": "".join(f"value_{number} = {number}\n" for number in range(4000))})
    model_input = split_change(change, ())
    assert len(model_input.chunks) > 2
    assert "\n".join(chunk.text for chunk in model_input.chunks) == change.patch(change.files[0])
    assert "added big.py (not shown in full)" in show_change(Sources.of(change, Policy())).blocks[0]


def test_a_binary_file_with_a_source_suffix_is_unread_code_unless_it_is_a_video_or_only_renamed(repo):
    binary, video = b"\x89PNG\0\0\xff", (b"G\0\0\xff" + bytes(184)) * 3
    after = {"old.py": None, "moved.py": binary, "clip.ts": video, "packed.ts": binary * 40}
    skipped = split_change(repo.change({"old.py": binary}, after), ()).skipped
    unread = {file.path: file.is_unread_code for file in skipped}
    assert unread == {"clip.ts": False, "moved.py": False, "packed.ts": True}


def test_a_long_line_that_was_there_before_does_not_keep_its_neighbour_from_being_read(repo):
    logo = f"LOGO = '{'x' * BATCH_CHARACTERS}'\n"
    [chunk] = split_change(repo.change({"a.py": logo}, {"a.py": logo + "size = 2\n"}), ()).chunks
    assert chunk.text.endswith("[line cut]\n    2 + size = 2")
