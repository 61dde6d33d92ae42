"""Phone numbers in the international form of E.164, for --phone-region."""

import re
from collections.abc import Callable
from functools import lru_cache

import phonenumbers

from streamproc.errors import StreamprocError

_DIALLED = re.compile(r"[-+()./\d\s]{5,40}")
_FULL_DIGITS = 8  # A shorter number with no plus is an extension or a short code.
_REMEMBERED = 2**18


def e164_writer(region: str) -> Callable[[str], str]:
    """A function that rewrites full numbers as dialled from a country, and leaves other ids.

    >>> [e164_writer("DE")(one) for one in ("015228817386", "4915228817386", "12345")]
    ['+4915228817386', '+4915228817386', '12345']
    """
    region = region.upper()
    if region not in phonenumbers.SUPPORTED_REGIONS:
        raise StreamprocError(
            f"--phone-region {region!r} is not a country. Use a two-letter code such as GB or US."
        )
    own_code = str(phonenumbers.country_code_for_region(region))
    has_trunk_prefix = bool(phonenumbers.ndd_prefix_for_region(region, True))

    def parse(text: str) -> phonenumbers.PhoneNumber | None:
        try:
            number = phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            return None
        verdict = phonenumbers.is_possible_number_with_reason(number)
        return number if verdict == phonenumbers.ValidationResult.IS_POSSIBLE else None

    def is_valid(number: phonenumbers.PhoneNumber | None) -> bool:
        return number is not None and phonenumbers.is_valid_number(number)

    @lru_cache(_REMEMBERED)
    def convert(text: str) -> str:
        number = parse(text)
        digits = re.sub(r"[^+\d]", "", text)
        if digits.startswith("+"):
            pass
        elif len(digits) < _FULL_DIGITS:
            # Some small countries have short numbers, which they dial with no trunk prefix.
            number = number if not has_trunk_prefix and is_valid(number) else None
        elif digits[0] != "0" and len(digits) > 10:  # Perhaps a country code with no plus.
            international = parse("+" + digits)
            if is_valid(international) and (digits.startswith(own_code) or not is_valid(number)):
                number = international
        return (
            phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
            if number
            else text
        )

    return lambda text: convert(text) if _DIALLED.fullmatch(text) else text
