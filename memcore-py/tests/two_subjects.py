"""A model that knows two subjects, as a function and as a program."""

import json
import sys

SUBJECTS = [("refund", "money"), ("paris", "berlin")]


def embed(texts):
    return [[sum(word in text.lower() for word in words) for words in SUBJECTS] for text in texts]


if __name__ == "__main__":
    print(json.dumps({"model": "two-subjects"}), flush=True)
    for line in sys.stdin:
        print(json.dumps({"vectors": embed(json.loads(line)["texts"])}), flush=True)
