"""Conversations in a tokenizer's chat template, with labels on what a model is to learn."""

from workbench.batches.conversations.arrays import chat_arrays
from workbench.batches.conversations.encoding import (
    ChatEncoder,
    EncodedConversations,
    MarkedConversation,
    RowsFound,
    encode_conversations,
    mark_conversation,
)
from workbench.batches.conversations.messages import Conversation
from workbench.batches.conversations.planner import ConversationPlan, plan_conversations
from workbench.batches.conversations.reading import (
    Conversations,
    holds_conversations,
    read_conversations,
)
from workbench.batches.conversations.saving import save_conversations
from workbench.batches.conversations.spans import LEARN_FROM

__all__ = [
    "LEARN_FROM",
    "ChatEncoder",
    "Conversation",
    "ConversationPlan",
    "Conversations",
    "EncodedConversations",
    "MarkedConversation",
    "RowsFound",
    "chat_arrays",
    "encode_conversations",
    "holds_conversations",
    "mark_conversation",
    "plan_conversations",
    "read_conversations",
    "save_conversations",
]
