"""All that Oloproof's own plugins use of this one, beyond its public names.

None of it is a promise: it may change in any release, together with `agents`, `simulator` and
`traces`. They import no other private module, so all that is not listed here can change freely.
"""

from oloproof_conversation.artifact import Conversation as Conversation
from oloproof_conversation.artifact import ToolCall as ToolCall
from oloproof_conversation.artifact import Turn as Turn
from oloproof_conversation.assistants import StatefulChat as StatefulChat
from oloproof_conversation.chat import EnvironmentChatSystem as EnvironmentChatSystem
from oloproof_conversation.checks import ConversationEvaluator as ConversationEvaluator
from oloproof_conversation.checks import has_error as has_error
from oloproof_conversation.checks import may_hide_calls as may_hide_calls
from oloproof_conversation.checks import unless_calls_were_lost as unless_calls_were_lost
from oloproof_conversation.dialogue import Messages as Messages
from oloproof_conversation.dialogue import Send as Send
from oloproof_conversation.dialogue import describe as describe
from oloproof_conversation.environment import STATE as STATE
from oloproof_conversation.environment import Environment as Environment
from oloproof_conversation.judge import TranscriptJudge as TranscriptJudge
from oloproof_conversation.judge import with_goal as with_goal
from oloproof_conversation.logs.beside import UNKNOWN_CALL as UNKNOWN_CALL
from oloproof_conversation.logs.beside import unread_tools as unread_tools
from oloproof_conversation.logs.beside import with_calls_beside as with_calls_beside
from oloproof_conversation.logs.calls import unexplained as unexplained
from oloproof_conversation.logs.parts import REDACTED as REDACTED
from oloproof_conversation.logs.reader import note_lost_rows as note_lost_rows
from oloproof_conversation.logs.spool import Spool as Spool
from oloproof_conversation.logs.values import first_value as first_value
from oloproof_conversation.per_turn import turns_to_judge as turns_to_judge
from oloproof_conversation.references import NEVER_PLAYED as NEVER_PLAYED
from oloproof_conversation.references import references_by_turn as references_by_turn
from oloproof_conversation.tool_names import is_named as is_named
from oloproof_conversation.tool_names import note_near_misses as note_near_misses
