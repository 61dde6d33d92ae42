"""The exports that --format knows."""

from dataclasses import dataclass, field

from streamproc.reading.rows import RowOutcome
from streamproc.settings import Input

_NO_ANSWER_TIME = ("answer", r"^\s*0?\s*$", RowOutcome.UNANSWERED)
_FAILURES = "NO ANSWER|BUSY|FAILED|CONGESTION|CANCEL"


@dataclass(frozen=True)
class Format:
    """A known export. Columns are given by role, as a name or a position from 1.

    Parameters
    ----------
    columns
        The columns that a file must have. A core role that is left out is found by its usual names.
    optional
        The columns of duration and direction, which are unknown in a file that lacks them.
    rejects
        A role, a pattern, and what becomes of the rows whose cell matches it.
    expects
        A pattern that most cells of a role match, unless the columns have been rearranged.
    has_header
        False if the first row is never a header.
    """

    columns: dict[str, str] = field(default_factory=dict)
    optional: dict[str, str] = field(default_factory=dict)
    rejects: tuple[tuple[str, str, RowOutcome], ...] = ()
    expects: dict[str, str] = field(default_factory=dict)
    has_header: bool = True


FORMATS = {
    "asterisk": Format(
        {"source": "2", "target": "3", "time": "10"}
        | {"application": "8", "answer": "11", "disposition": "15"},
        optional={"duration": "14"},
        rejects=(
            _NO_ANSWER_TIME,
            ("target", r"^\s*(s|h|i|t)\s*$", RowOutcome.SERVICE),
            ("application", "(?i)^VoiceMailMain$", RowOutcome.SERVICE),
            # A menu or a mailbox picks up the line, so these calls have an answer time.
            ("disposition", _FAILURES, RowOutcome.UNANSWERED),
            ("application", "(?i)^(VoiceMail|BackGround|WaitExten)$", RowOutcome.UNANSWERED),
        ),
        expects={"disposition": f"ANSWERED|{_FAILURES}"},
        has_header=False,
    ),
    "freeswitch": Format(
        {"source": "2", "target": "3", "time": "5", "answer": "6"},
        optional={"duration": "9"},
        rejects=(_NO_ANSWER_TIME, ("target", r"^\s*voicemail\s*$", RowOutcome.SERVICE)),
        has_header=False,
    ),
    "cucm": Format(
        {
            "source": "callingPartyNumber",
            "target": "finalCalledPartyNumber",
            "time": "dateTimeOrigination",
            "answer": "dateTimeConnect",
        },
        optional={"duration": "duration"},
        rejects=(_NO_ANSWER_TIME,),
    ),
    "bandicoot": Format(
        {"target": "correspondent_id", "time": "datetime"},
        optional={"duration": "call_duration", "direction": "direction"},
    ),
    "flowkit": Format(
        {"source": "msisdn", "target": "msisdn_counterpart"},
        optional={"duration": "duration", "direction": "outgoing"},
    ),
}


def format_of(options: Input) -> Format:
    return FORMATS[options.format] if options.format else Format()
