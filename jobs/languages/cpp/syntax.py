"""C++. Its grammar extends C's, and the same test macros serve both."""

from jobs.languages.c.syntax import CLint, CSyntax, CTests


class CppSyntax(CSyntax):
    pass


class CppLint(CLint):
    pass


class CppTests(CTests):
    pass
