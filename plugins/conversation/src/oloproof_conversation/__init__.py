"""Record, read, replay and judge whole conversations."""

from typing import TYPE_CHECKING

from oloproof.plugin import lazy_exports

__all__ = [
    "CONVERSATION",
    "ChatSystem",
    "Coherence",
    "ConversationCompleted",
    "ConversationCompleteness",
    "ConversationJudge",
    "GoalReached",
    "Guidelines",
    "KnowledgeRetention",
    "PerTurn",
    "RoleAdherence",
    "Safety",
    "ToolCallEfficiency",
    "ToolsCalled",
    "UserFrustration",
    "save_scripts",
    "scripted",
]

if TYPE_CHECKING:
    from oloproof_conversation.artifact import CONVERSATION
    from oloproof_conversation.chat import ChatSystem
    from oloproof_conversation.checks import ConversationCompleted, ToolsCalled
    from oloproof_conversation.judge import ConversationJudge
    from oloproof_conversation.per_turn import PerTurn
    from oloproof_conversation.rubrics import (
        Coherence,
        ConversationCompleteness,
        GoalReached,
        Guidelines,
        KnowledgeRetention,
        RoleAdherence,
        Safety,
        ToolCallEfficiency,
        UserFrustration,
    )
    from oloproof_conversation.saving import save_scripts
    from oloproof_conversation.scripts import scripted
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "oloproof_conversation.artifact": "CONVERSATION",
            "oloproof_conversation.chat": "ChatSystem",
            "oloproof_conversation.checks": "ConversationCompleted ToolsCalled",
            "oloproof_conversation.judge": "ConversationJudge",
            "oloproof_conversation.per_turn": "PerTurn",
            "oloproof_conversation.rubrics": (
                "Coherence ConversationCompleteness GoalReached Guidelines KnowledgeRetention "
                "RoleAdherence Safety ToolCallEfficiency UserFrustration"
            ),
            "oloproof_conversation.saving": "save_scripts",
            "oloproof_conversation.scripts": "scripted",
        },
    )
