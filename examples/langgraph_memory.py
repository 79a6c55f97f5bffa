"""A LangGraph graph that recalls what it was told in earlier runs. It needs no model and no key.

python examples/langgraph_memory.py ./memory "We deploy on Tuesdays."
python examples/langgraph_memory.py ./memory "When are deploys?"
"""

import sys
from typing import TypedDict

from langgraph.config import get_store
from langgraph.graph import START, StateGraph

import memcore
from memcore.integrations.langgraph import MemcoreStore


class State(TypedDict):
    message: str
    recalled: list[str]


def listen(state: State) -> State:
    store, message = get_store(), state["message"]
    recalled = [item.value["said"] for item in store.search(("heard",), query=message, limit=3)]
    if not message.endswith("?"):
        store.put(("heard",), message, {"said": message})
    return {"message": message, "recalled": recalled}


folder, message = sys.argv[1:]
with memcore.Store(folder) as store:
    items = MemcoreStore(store.memory(workspace="shop", agent="assistant"))
    graph = StateGraph(State).add_node(listen).add_edge(START, "listen").compile(store=items)
    print("Recalled:", graph.invoke(State(message=message, recalled=[]))["recalled"])
