"""Writes vectors.jsonl: what sentence-transformers makes of some texts, in thousandths.

The tests compare memcore-embed with that file, so they need no PyTorch. To write it again:

    pip install sentence-transformers
    python memcore-embed/tests/reference/make.py
"""

import json
from pathlib import Path

from sentence_transformers import SentenceTransformer

E5 = "intfloat/e5-small-v2"
MINI = "sentence-transformers/all-MiniLM-L6-v2"
# These are from the E5 model's card.
PREFIXES = {E5: {"query": "query: ", "passage": "passage: "}, MINI: {"query": "", "passage": ""}}

QUERIES = ["When do I get my money back?", "Où est la clé du café ?", "退款需要几天\uff1f"]
PASSAGES = [
    "Refunds are issued within 14 days.",
    "Run `cargo test --locked -p ledger_core` in ./crates; it exits with 101.\n\n\tThen RETRY.",
    "Größere Änderungen prüft Zoë in São Paulo, naïvement, à l'été.",
    "Cafe\u0301 and re\u0301sume\u0301 have combining marks.",
    "部署之前必须先备份数据库。",
    "デプロイの前にデータベースをバックアップしてください。",
    "배포하기 전에 데이터베이스를 백업하세요.",
    "Ship it \U0001f680\u200b after [SEP] review\x00, пожалуйста.",
    "",
]
# This is longer than either model reads, and its end is about something else.
LONG = "The nightly job copies each ledger to cold storage. " * 22 + "Otters eat urchins. " * 60


def main() -> None:
    texts = [("query", text) for text in QUERIES] + [("passage", it) for it in [*PASSAGES, LONG]]
    lines = []
    for name, prefixes in PREFIXES.items():
        model = SentenceTransformer(name, device="cpu")
        for kind, text in texts:
            vector = model.encode(text, prompt=prefixes[kind], normalize_embeddings=True)
            case = {"model": name, "kind": kind, "text": text}
            case["vector"] = [round(1000 * float(value)) for value in vector]
            lines.append(json.dumps(case, separators=(",", ":")) + "\n")
    Path(__file__).with_name("vectors.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
