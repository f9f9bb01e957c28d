"""Makes aider's repo map as its chat does. Run with a Python that has aider-chat: TOKENIZER.JSON TOKENS.

Reads {"root", "files", "question"} lines, and writes {"ranked", "map"} lines.
"""

import importlib
import json
import os
import re
import sys
from types import SimpleNamespace
from typing import Any


def ranked_and_map(repo_map: Any, root: str, files: list[str], question: str, tokens: int) -> dict[str, Any]:
    identifiers = set(re.split(r"\W+", question))
    words = {word.rstrip(",.!;:?").strip("\"'`*_") for word in question.split()}
    stems = {word.lower() for word in identifiers if len(word) >= 5}
    named = {
        name
        for name in files
        if name in words
        or os.path.basename(name) in words
        or os.path.splitext(os.path.basename(name))[0].lower() in stems
    }
    paths = [os.path.join(root, name) for name in files]
    tags = type(repo_map).get_ranked_tags(repo_map, [], paths, named, identifiers)
    # The map is cut from this ranking, which is too slow to make twice.
    repo_map.get_ranked_tags = lambda *_, **__: tags
    text = repo_map.get_ranked_tags_map_uncached([], paths, tokens, named, identifiers)
    return {"ranked": list(dict.fromkeys(tag[0] for tag in tags))[:10], "map": text or ""}


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    tokenizer = importlib.import_module("tokenizers").Tokenizer.from_file(sys.argv[1])
    model = SimpleNamespace(token_count=lambda text: len(tokenizer.encode(text).ids))
    io = importlib.import_module("aider.io").InputOutput(pretty=False, fancy_input=False, yes=True)
    repo_map = None
    for line in sys.stdin:
        asked = json.loads(line)
        if not repo_map:
            repo_map = importlib.import_module("aider.repomap").RepoMap(root=asked["root"], main_model=model, io=io)
        reply = ranked_and_map(repo_map, asked["root"], asked["files"], asked["question"], int(sys.argv[2]))
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
