"""memcore for agent frameworks. Each module here needs the extra of the same name; `Conversation`
needs none.
"""

from ._conversation import Conversation
from ._events import Event, Reply
from ._tools import ToolDefinition

__all__ = ["Conversation", "Event", "Reply", "ToolDefinition"]
