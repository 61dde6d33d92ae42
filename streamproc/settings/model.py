"""The settings that stored ties depend on."""

import re
from dataclasses import asdict, dataclass, replace

from streamproc.errors import StreamprocError
from streamproc.settings.group import Group, check_zone, setting


@dataclass(frozen=True, kw_only=True)
class Model(Group):
    """What is computed for each tie. All shards of a deployment must agree on these."""

    timezone: str | None = setting(
        None, "The population's time zone, such as Europe/Helsinki. Required if times are instants."
    )
    window: str | None = setting(
        None, "Sliding window in weeks, such as 8w, or all. Default: 26w for workers, else all."
    )
    merge_within: int = setting(
        0, "Do not count a contact this many seconds or fewer after the one before.", (0, 86_400)
    )
    peaks: int = setting(1, "Regularity is the sum of this many spectral peaks.", (1, 10))
    sigma: float = setting(10.0, "Width of a contact's pulse, in minutes.", (1, 1440))

    def __post_init__(self) -> None:
        super().__post_init__()
        check_zone("timezone", self.timezone)
        if self.window is not None and not re.fullmatch(r"all|[1-9][0-9]{0,3}w", str(self.window)):
            raise StreamprocError(
                f"--window must be a number of weeks, such as 8w, or all, not {self.window!r}."
            )

    @property
    def zone(self) -> str:
        """The zone of the histograms. Wall-clock times with no zone are held as if in UTC."""
        return self.timezone or "UTC"

    @property
    def weeks(self) -> int | None:
        """The window's length, or None if it holds everything."""
        return None if self.window is None or self.window == "all" else int(self.window[:-1])

    def completed_by(self, other: "Model") -> "Model":
        """With the other's zone and window, where these name none."""
        zone, window = self.timezone or other.timezone, self.window or other.window
        return replace(self, timezone=zone, window=window)

    def agreed(self) -> dict[str, str | float]:
        """The values that stored ties depend on."""
        return asdict(self) | {"timezone": self.zone, "window": self.window or "all"}
