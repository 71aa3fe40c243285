"""A repository's real, bare git directory."""

import subprocess
from email.parser import BytesHeaderParser
from pathlib import Path
from textwrap import dedent

from unidiff import PatchSet

from tests.fakes.github.records import new_id
from tests.support.repos import GIT_ENV


class Symlink(str):
    """As a file's content: a link to this target."""


class Storage:
    def __init__(self, path, default_branch):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--template=", f"--initial-branch={default_branch}")
        with (path / "config").open("a") as config:
            config.write("[http]\nreceivepack\n[receive]\nhideRefs = refs/pull\nautogc = false\n")
            config.write("[uploadpack]\nallowFilter\nallowAnySHA1InWant\n")

    def git(self, *arguments, stdin=b"", check=True):
        return self._run(arguments, stdin, check=check).decode(errors="replace").removesuffix("\n")

    def _run(self, arguments, stdin, env=None, check=True):
        variables = GIT_ENV | {"GIT_DIR": str(self.path)} | (env or {})
        done = subprocess.run(["git", *arguments], input=stdin, env=variables, capture_output=True, cwd=self.path)
        assert done.returncode == 0 or not check, done.stderr or done.stdout
        return done.stdout

    def resolve(self, revision):
        return (
            self.git("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}", check=False) or None
        )

    def object_at(self, name):
        """Its type, id and content, or None."""
        header, _, content = self._run(["cat-file", "--batch"], f"{name}\n".encode()).partition(b"\n")
        oid, kind, *_ = header.decode().split()
        return None if header.endswith(b" missing") else (kind, oid, content[:-1])

    def commit(self, ref, parent, files, message):
        """Point the ref at a new commit. Files are as for `Repo.write`, or the Path of a checkout to take HEAD from."""
        if isinstance(files, Path):
            self.git("fetch", "--quiet", "--update-shallow", str(files), f"+HEAD:{ref}")
            return self.resolve(ref)
        # The time differs each time, so that equal changes are still different commits.
        script = f"commit {ref}\nmark :1\ncommitter author <author@example.invalid> {new_id() - 1_300_000_000} +0000\n"
        stream = script.encode() + _data(message.encode()) + (f"from {parent}\n".encode() if parent else b"")
        stream += b"".join(_file_change(name, content) for name, content in files.items())
        return self.git("fast-import", "--quiet", "--force", stdin=stream + b"\nget-mark :1\n")

    def merge(self, ref, base, head):
        tree = self.git("merge-tree", "--write-tree", base, head)
        sha = self.git("commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge {head}")
        self.git("update-ref", ref, sha)
        return sha

    def hunks(self, revisions, context=3):
        """Each changed file's hunks, read by a parser that the product does not use."""
        names = self.git("diff", "--find-renames", "--name-only", "-z", revisions).split("\0")[:-1]
        text = self.git("diff", "--find-renames", "--no-ext-diff", f"--unified={context}", revisions)
        # Names come from the list above, since a patch quotes odd ones. A file that changes type has two sections.
        sections = {}
        for section in f"\n{text}".split("\ndiff --git ")[1:]:
            heading, _, rest = section.partition("\n")
            _, marker, body = rest.partition("\n@@ ")
            sections.setdefault(heading, []).extend(PatchSet(f"--- a\n+++ b{marker}{body}\n")[0] if marker else [])
        return dict(zip(names, sections.values(), strict=True))

    def serve(self, request, endpoint):
        """Answer a request of git's smart HTTP protocol."""
        env = {
            "GIT_PROJECT_ROOT": str(self.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": f"/{endpoint}",
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": "&".join(f"{key}={value}" for key, value in request.query.items()),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(request.content)),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        head, _, body = self._run(["http-backend"], request.content, env, check=False).partition(b"\r\n\r\n")
        headers = dict(BytesHeaderParser().parsebytes(head))
        return int(headers.pop("Status", "200")[:3]), headers, body


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)


def _file_change(name, content):
    quoted = b'"%s"' % b"".join(b"\\%03o" % byte for byte in name.encode(errors="surrogateescape"))
    if content is None:
        return b"D %s\n" % quoted
    raw = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
    mode = b"120000" if isinstance(content, Symlink) else b"100755" if raw.startswith(b"#!") else b"100644"
    return b"M %s inline %s\n%s" % (mode, quoted, _data(raw))
