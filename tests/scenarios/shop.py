"""A small repository, changes to it, and ways to read what the bot said."""

import json
import re

SHOP = {
    ".github/verdictbot.yml": "setup: []\nverify: [sh check.sh]\nrules: {untested-change: off}\n",
    "check.sh": """
        if [ -e slow ]; then sleep 600; fi
        if [ -e broken ]; then cat broken; exit 1; fi
    """,
    "README.md": "# Shop\n",
    "shop/prices.py": "def total(prices):\n    return sum(prices)\n",
}

CLEAN = {"shop/prices.py": "def total(prices):\n    return round(sum(prices), 2)\n"}
BROKEN = {"broken": "the total is wrong\n"}
SLOW = {"slow": "\n"}


def swallowing(name="load", above=0):
    """Python with a `swallowed-error`, which is a major finding."""
    code = f"def _{name}(path):\n    try:\n        return open(path).read()\n    except Exception:\n        pass\n"
    return "".join(f"_LIMIT_{number} = {number}\n" for number in range(above)) + code


def verdict_of(check):
    return json.loads(re.search(r"(`{3,})json\n(.*)\n\1", check.text, re.DOTALL)[2])


def findings_of(check, rule):
    return [finding for finding in verdict_of(check)["findings"] if finding["rule"] == rule]


def summary_of(pull):
    (summary,) = (comment for comment in pull.bot_comments if comment.body.startswith("<!-- verdictbot:summary"))
    return summary


def replies_in(pull):
    return [comment.body for comment in pull.bot_comments if comment.body.startswith("<!-- verdictbot:reply")]
